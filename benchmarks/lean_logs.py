"""How many of a failed log's critical strings reach the model, and in how many characters.

    uv run python benchmarks/lean_logs.py LOGS

LOGS has one JSON object a line, with the `log` and its `signals`, and may be compressed with xz.
"""

import json
import lzma
import statistics
import sys
from pathlib import Path

from measuring import Verdicts

from piplug.testing import Call, PiHome

SCRIPT = "import sys; sys.stdout.buffer.write(open('ci.log', 'rb').read()); sys.exit(1)"


def seen(logs: list[str], *, lean: bool) -> list[str]:
    with PiHome(link=lean) as home:
        home.only("lean")
        home.env["TMPDIR"] = str(home.home)
        (home.project / "ci.py").write_text(SCRIPT)
        rpc, results = home.rpc(), []
        for log in logs:
            (home.project / "ci.log").write_text(log, encoding="utf-8")
            home.model.script(Call("bash", command=f'"{sys.executable}" ci.py'))
            rpc.prompt("Run the checks.", timeout=120)
            results.append(home.model.requests[-1].messages[-1].text)
            rpc.send("new_session")
        return results


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__)
        return 0
    path = Path(sys.argv[1])
    data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    rows = [json.loads(line) for line in data.splitlines() if line.strip()]
    verdicts, total = Verdicts(), sum(len(row["signals"]) for row in rows)
    most_lost = most_size = None
    for name in "stock Pi", "lean":
        texts = seen([row["log"] for row in rows], lean=name == "lean")
        lost = sum(
            signal not in text for row, text in zip(rows, texts, strict=True) for signal in row["signals"]
        )
        size = statistics.mean(map(len, texts))
        verdicts.show(f"{name}: critical strings lost, of {total} in {len(rows)} logs", lost, "", most_lost)
        verdicts.show("  mean size", size, "chars", most_size)
        most_lost, most_size = lost, round(size / 3)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
