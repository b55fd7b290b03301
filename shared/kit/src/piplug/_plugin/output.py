"""Pi's limit on tool output, which it applies to its own tools but not to extensions'."""

import re
import tempfile

from piplug.messages import ImagePart, TextPart

MAX_BYTES = 50_000
MAX_LINES = 2_000
_NOTE_ROOM = 500
# Pi's read tool pages by lines, and refuses a line over 50 KB.
_LONG_LINE = 10_000
# Between words where there are any: half of a secret would not be recognized, and so not be masked.
_PIECE = re.compile(rf".{{1,{_LONG_LINE}}}(?: |$)|.{{1,{_LONG_LINE}}}[,;<>\t]|.{{{_LONG_LINE}}}")


def cut(text: str, max_bytes: int = MAX_BYTES, max_lines: int = MAX_LINES) -> str:
    """`text` if it fits. Otherwise its start, and where the model can read all of it.

    The file is in the temporary folder and stays there, as Pi's own do: a resumed session may read it.
    """
    if len(text.encode(errors="replace")) <= max_bytes and text.count("\n") < max_lines:
        return text
    lines = ("\n".join(_PIECE.findall(line)) if len(line) > _LONG_LINE else line for line in text.split("\n"))
    data = "\n".join(lines).encode(errors="replace")
    start = data[: max(0, max_bytes - _NOTE_ROOM)].decode(errors="ignore")
    kept = start.split("\n")[: max(1, max_lines - 2)]
    with tempfile.NamedTemporaryFile(prefix="piplug-", suffix=".txt", delete=False) as file:
        file.write(data)
    note = f"[Cut: the whole text is {len(data):,} bytes. Read on in {file.name} from offset={len(kept)}.]"
    return "\n".join([*kept, "", note])


def fit_output(
    content: list[TextPart | ImagePart], max_bytes: int = MAX_BYTES, max_lines: int = MAX_LINES
) -> list[TextPart | ImagePart]:
    whole = "\n".join(part.text for part in content if isinstance(part, TextPart))
    fitted = cut(whole, max_bytes, max_lines)
    if fitted is whole:
        return content
    return [TextPart(text=fitted), *(part for part in content if isinstance(part, ImagePart))]
