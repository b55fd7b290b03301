"""The kit's own tour: a sample project, the hello plugin, and a reply slow enough to interrupt."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from piplug.testing import Answer, Call, PiHome, Reply, Request, Tour

PROJECT = {
    "README.md": "# Lighthouse\n\nA sample project. Change anything: it is deleted when the demo ends.\n",
    "lamp.py": "def is_lit(hour: int) -> bool:\n    return hour >= 19 or hour < 6\n",
    "test_lamp.py": "from lamp import is_lit\n\n\ndef test_midnight():\n    assert is_lit(0)\n",
}

STORY = "\n\n".join(
    [
        "This story is scripted, and slow on purpose: press Escape to interrupt it.",
        *(
            f"On night {night}, the keeper climbed the stairs, lit the lamp and counted {night + 2} ships."
            for night in range(1, 13)
        ),
        "Then the lamp was automated, and the keeper took up Python. The end.",
    ]
)


@contextmanager
def prepare(home: PiHome) -> Iterator[None]:
    for name, text in PROJECT.items():
        (home.project / name).write_text(text, encoding="utf-8")
    home.extension("hello.py", Path(__file__).with_name("hello.py"))
    yield


def reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "tool":
        return f"The tool answered: {last.text}"
    words = last.text.lower().replace(".", " ").split()
    if "story" in words:
        return Reply(STORY, chunk=4, delay=0.06)
    if "count" in words:
        return Call("word_count", path=next((name for name in PROJECT if name in last.text), "README.md"))
    if "sudo" in words:
        return Call("bash", command="echo sudo make me a sandwich")
    return None


BASICS = Tour(
    "A plugin in one Python file",
    {
        "/hello Ada": "runs its command",
        "count the words": "the model calls its tool",
        "use sudo": "its gate blocks the call",
        "tell a long story": "Escape interrupts it",
    },
    prepare,
    reply,
)
