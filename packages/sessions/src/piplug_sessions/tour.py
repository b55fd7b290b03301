"""This feature's part in `piplug demo`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from piplug.testing import Answer, Call, PiHome, Request, Tour

_PAST = [
    (
        "Why does the foghorn sound twice?",
        "`soundFoghorn` in src/horn.py is called by both timers. I removed one.",
    ),
    ("Which oil does the lens bearing take?", "Clock oil, every 90 days. It is now in docs/upkeep.md."),
    ("霧笛の間隔を30秒にして", "`FOGHORN_SECONDS` を 30 にしました。"),
]


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    folder = home.agent_dir / "sessions" / "--lighthouse--"
    folder.mkdir(parents=True, exist_ok=True)
    for days, (asked, said) in enumerate(_PAST, 1):
        time = {"timestamp": (datetime.now(UTC) - timedelta(days)).isoformat()}
        usage = {"input": 900, "output": 400, "cacheRead": 9_000 * days, "cacheWrite": 0}
        usage |= {"totalTokens": sum(usage.values())}
        reply = {"role": "assistant", "content": [{"type": "text", "text": said}], "stopReason": "stop"}
        source = {"provider": "scripted", "model": "text", "usage": {**usage, "cost": {"total": 0.12 * days}}}
        entries: list[dict[str, object]] = [
            {"type": "session", "version": 3, "id": f"demo-{days}", "cwd": str(home.project)},
            {"type": "message", "id": "1", "parentId": None, "message": {"role": "user", "content": asked}},
            {"type": "message", "id": "2", "parentId": "1", "message": {**reply, **source}},
        ]
        lines = [f"{json.dumps({**it, **time})}\n" for it in entries]
        (folder / f"demo-{days}.jsonl").write_text("".join(lines), encoding="utf-8")
    yield


def _reply(request: Request) -> Answer | None:
    *earlier, last = request.messages
    if last.role == "user" and "about the foghorn" in last.text:
        return Call("session_search", query="foghorn")
    if last.role == "tool" and [call.name for call in earlier[-1].calls] == ["session_search"]:
        return f"This is what I found:\n\n```\n{last.text}\n```"
    return None


tour = Tour(
    "sessions",
    {
        "/sessions foghorn": "searches past sessions as you type",
        "what did we do about the foghorn?": "the model looks it up",
        "/usage": "tokens, cost and cache hits",
    },
    prepare=_prepare,
    reply=_reply,
)
