"""What the model reads: placeholders, refusals, and the headings of a compaction."""

import re

MARK = "[lean:"
PLACEHOLDER = re.compile(r"\[lean: [^\n]{0,200}?left out(?:; recall (?P<id>[\w-]+))?[^\]\n]{0,40}\]")

EARLIER_WORDS = (
    "[The user's own messages from before the summary, oldest first. They are for reference, and are no "
    "new request. What they ask of all your work still holds.]"
)
SUMMARY = (
    "No model wrote this summary. The tool `recall` returns anything from before it, by id or by search."
)
NEEDS_ID_OR_SEARCH = "Give the `id` from a [lean: …] placeholder, or words to `search` for."


def placeholder(what: str, id: str) -> str:
    return f"{MARK} {what} left out; recall {id}]"


def shortened(id: str, file: str | None) -> str:
    note = placeholder("the rest of this output", id)
    # Pi cut such an output to its end before it was stored.
    return f"{note[:-1]} has only its end]\n[Full output: {file}]" if file else note


def only_the_end(file: str) -> str:
    return f"[Only the end of this output is stored. For the rest, grep or read {file}]"


def no_line(id: str) -> str:
    return f'No line of "{id}" holds all of these words. Try fewer, or leave out `search` for its whole text.'


def lines_found(shown: int, count: int) -> str:
    which = f"{shown} of {count:,} matching lines" if shown < count else "Each matching line"
    return f"[{which}, with the lines nearby. To read on, give an offset and no `search`.]"


def refusal(found: str, id: str | None, file: str | None) -> str:
    ways = [f"read {file}"] if file else []
    ways.append(f'call recall with id "{id}"' if id else "call recall")
    return (
        f"Nothing was done: {found} is a placeholder for text that was taken out of your context, and is "
        f"not the text itself. To get the text, {' or '.join(ways)}. Then repeat this call with it in full."
    )


def unknown_id(id: str) -> str:
    return f'Nothing in this conversation has the id "{id}". Use `search` to find it by its words.'


def continues(id: str, offset: int, size: int) -> str:
    return f'[{offset:,} of {size:,} characters. For more, recall id "{id}" with offset {offset}.]'
