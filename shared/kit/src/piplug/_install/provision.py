"""Installing npm packages, and a Node that can run them, in the user's cache."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import rattler
from filelock import FileLock
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from piplug._base.errors import PluginError
from piplug._base.files import replace_file
from piplug._install.cache import cache_dir, installed_node, new_enough, path_with, receipt

NODE_MAJOR = 24


def install(folder: Path, packages: list[str], title: str) -> Path:
    """Fill `folder` unless that is already done, and return the Node to run it with."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "install.lock"):
            if node := installed_node(folder):
                return node
            node = _machine_node() or _conda_node()
            with _step(f"Installing {title} in {folder}"):
                _empty(folder)
                _npm_install(node, folder, packages)
            replace_file(receipt(folder), str(node))
            return node
    except OSError as error:
        raise PluginError(
            f"Could not install {title} in {folder}: {error}. PIPLUG_CACHE_DIR chooses another place."
        ) from error


def _machine_node() -> Path | None:
    node = shutil.which("node")
    if not (node and shutil.which("npm") and new_enough(node)):
        return None
    # A version manager's shim stops working under a throwaway HOME; the real binary does not.
    real = subprocess.run([node, "-p", "process.execPath"], capture_output=True, text=True, check=True)
    return Path(real.stdout.strip())


def _conda_node() -> Path:
    try:
        prefix = conda_packages(f"node-{NODE_MAJOR}", [f"nodejs {NODE_MAJOR}.*"])
    except PluginError as error:
        raise PluginError(f"{error} Or put Node 22.19 or newer on PATH.") from error
    return prefix / ("node.exe" if os.name == "nt" else "bin/node")


def conda_packages(name: str, specs: list[str]) -> Path:
    """Install programs from conda-forge in the cache folder `name`, once, and return that folder."""
    prefix, downloads = cache_dir() / name, cache_dir() / "conda"

    async def fetch() -> None:
        gateway, machine = rattler.Gateway(cache_dir=downloads / "index"), rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    with FileLock(cache_dir() / "conda.lock"):
        if not receipt(prefix).exists():
            with _step(f"Installing {name} in {prefix}"):
                _empty(prefix)
                try:
                    # The caller's thread may already be running an event loop.
                    with ThreadPoolExecutor(1) as pool:
                        pool.submit(asyncio.run, fetch()).result()
                except Exception as error:  # rattler's exceptions share no base class.
                    raise PluginError(
                        f"Could not get {name} from conda-forge: {error}\nCheck the network."
                    ) from error
            receipt(prefix).touch()
    return prefix


def _npm_install(node: Path, folder: Path, packages: list[str]) -> None:
    path = path_with(node)
    npm = shutil.which("npm", path=path) or "npm"
    done = subprocess.run(
        [npm, "install", "--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund", *packages],
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise PluginError(
            f"npm could not install {' '.join(packages)}. Check the network and try again.\n"
            f"{done.stderr.strip()[-1500:]}"
        )


def _empty(folder: Path) -> None:
    receipt(folder).unlink(missing_ok=True)
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()


@contextmanager
def _step(title: str) -> Iterator[None]:
    console = Console(stderr=True)
    console.print(f"{title} (first run only)", markup=False, highlight=False, soft_wrap=True)
    columns = SpinnerColumn(finished_text="✓"), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console) as progress:
        task = progress.add_task("downloading", total=1)
        yield
        progress.update(task, completed=1, description="done")
