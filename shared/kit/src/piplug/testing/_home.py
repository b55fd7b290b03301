"""A throwaway home in which a real Pi runs on a scripted model."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from piplug._base.paths import own_dir
from piplug._install.link import link_path, write_loader
from piplug._install.pi import PiCommand, ensure_pi
from piplug.testing._apis import Api
from piplug.testing._model import ScriptedModel
from piplug.testing._process import TIMEOUT, end
from piplug.testing._repository import Repository, lived_in
from piplug.testing._rpc import DRIVER, Rpc
from piplug.testing._terminal import Terminal

# Node's compile cache and jiti's live in the temporary directory, so sharing it keeps them warm.
_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("TMPDIR", "TEMP", "TMP"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMFILES", "PROGRAMFILES(X86)"),
)
_DEFAULT_WINDOW = 128_000  # Pi's, for a model that names none
# Pi reads a ChatGPT account's id out of the key, which must have the form of a JSON Web Token.
_CODEX_CLAIMS = b'{"https://api.openai.com/auth": {"chatgpt_account_id": "scripted"}}'
_CODEX_KEY = f"scripted.{base64.b64encode(_CODEX_CLAIMS).decode()}.scripted"


class PiHome:
    """A home, an agent directory and a project. Closing it ends every Pi it started and deletes them."""

    def __init__(self, *, link: bool = True, pi: PiCommand | None = None) -> None:
        self._pi = pi or ensure_pi()
        self._cleanup = ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="piplug-", ignore_cleanup_errors=True)
        root = Path(self._cleanup.enter_context(folder)).resolve()
        self.home = root / "home"
        self.agent_dir = self.home / ".pi" / "agent"
        self.project = root / "project"
        self.agent_dir.mkdir(parents=True)
        self.project.mkdir()
        self.env = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **self._pi.env,
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "PI_CODING_AGENT_DIR": str(self.agent_dir),
            "PI_OFFLINE": "1",
            "PIPLUG_THROWAWAY": "1",
        }
        self.model = self._cleanup.enter_context(ScriptedModel())
        self._rpcs: list[Rpc] = []
        self._terminals: list[Terminal] = []
        self._run_stderr = ""
        self._api: Api = "openai-completions"
        self._models: dict[str, dict[str, dict[str, Any]]] = {}
        self.add_model("text")
        self.add_model("reasoning", reasoning=True)
        self.add_model("vision", input=["text", "image"])
        self.settings({"defaultProvider": "scripted", "defaultModel": "text", "retry": {"baseDelayMs": 1}})
        if link:
            write_loader(link_path(self.agent_dir))

    def extension(self, name: str, source: str | Path, *, project: bool = False) -> Path:
        """Put text, or a copy of a file, in the global extensions folder or the project's."""
        path = self._folder(project) / "extensions" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copyfile(source, path)
        else:
            path.write_text(textwrap.dedent(source), encoding="utf-8")
        return path

    def settings(self, values: Mapping[str, Any], *, project: bool = False) -> Path:
        """Set top-level keys in the global settings.json or the project's."""
        path = self._folder(project) / "settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        current = json.loads(path.read_bytes()) if path.exists() else {}
        path.write_text(json.dumps({**current, **values}, indent=2), encoding="utf-8")
        return path

    def lived_in(self) -> Repository:
        """Make the project a git repository with uncommitted work, a stash, branches and a submodule."""
        return lived_in(self.project)

    def only(self, *plugins: str) -> None:
        """Load only these of the installed plugins."""
        self.env["PIPLUG_PLUGINS"] = ",".join(plugins)

    def use_api(self, api: Api) -> None:
        """Choose the API that Pis started from now on speak to the scripted model."""
        self._api = api
        if api == "openai-codex-responses":
            self.settings({"transport": "sse"})
        self._write_models()

    def add_model(self, id: str, *, provider: str = "scripted", **fields: Any) -> None:
        """Add or replace a model that `self.model` serves. `fields` are those of Pi's models.json."""
        cost = {"input": 1, "output": 4, "cacheRead": 0.1, "cacheWrite": 1.25}
        self._models.setdefault(provider, {})[id] = {"id": id, "cost": cost, **fields}
        self.model.context_windows[id] = fields.get("contextWindow", _DEFAULT_WINDOW)
        self._write_models()

    def command(self, *args: str | Path) -> list[str]:
        """The command line for Pi with these arguments. Run it in `project`, with `env`."""
        return [*self._pi.argv, *map(str, args)]

    def rpc(self, *args: str | Path, driver: bool = True) -> Rpc:
        """Start Pi in RPC mode. `driver=False` leaves out the test kit's own extension, for benchmarks."""
        extension = ["-e", str(DRIVER)] if driver else []
        rpc = Rpc(self.command("--mode", "rpc", *extension, *args), self.project, self.env)
        self._rpcs.append(rpc)
        self._cleanup.callback(rpc.close)
        rpc._wait_started()
        return rpc

    def terminal(self, *args: str | Path, columns: int = 100, rows: int = 30) -> Terminal:
        """Start Pi on an emulated terminal, and wait until it takes keys."""
        terminal = Terminal(self.command(*args), self.project, self.env, columns=columns, rows=rows)
        self._terminals.append(terminal)
        self._cleanup.callback(terminal.close)
        terminal._wait_started()
        return terminal

    def run(
        self, *args: str | Path, stdin: str | None = None, timeout: float = TIMEOUT
    ) -> subprocess.CompletedProcess[str]:
        """Run Pi to its end, as for `-p` and `--mode json`."""
        with subprocess.Popen(
            self.command(*args),
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired as late:
                raise AssertionError(
                    f"Pi did not finish in {timeout} s.\nstdout: {late.stdout!r}\nstderr: {late.stderr!r}"
                ) from None
            finally:
                process.terminate()
                end(process)
        self._run_stderr += stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def report(self) -> dict[str, str]:
        """What helps to explain a failure, by title."""
        log = own_dir(self.agent_dir) / "host.log"
        sections = {
            "Pi's stderr": "".join(rpc.stderr for rpc in self._rpcs) + self._run_stderr,
            "Pi's notices": "\n".join(line for rpc in self._rpcs for line in rpc.notices + rpc.errors),
            "Pi's screen": "\n\n".join(terminal.screen for terminal in self._terminals),
            "host.log": log.read_text(encoding="utf-8", errors="replace") if log.is_file() else "",
            "Requests that the model refused": "\n".join(self.model.refusals),
        }
        return {title: text for title, text in sections.items() if text.strip()}

    def close(self) -> None:
        """End every process that was started here, and delete the files."""
        self._cleanup.close()
        if self.model.crashes:
            raise AssertionError(f"A scripted reply raised:\n{self.model.crashes.pop(0)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _folder(self, project: bool) -> Path:
        return self.project / ".pi" if project else self.agent_dir

    def _write_models(self) -> None:
        key = _CODEX_KEY if self._api == "openai-codex-responses" else "scripted"
        shared = {"baseUrl": self.model.url, "api": self._api, "apiKey": key}
        providers = {name: {**shared, "models": [*models.values()]} for name, models in self._models.items()}
        text = json.dumps({"providers": providers}, indent=2)
        (self.agent_dir / "models.json").write_text(text, encoding="utf-8")
