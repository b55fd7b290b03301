"""What the model is told."""

from collections.abc import Sequence

ENDED = "[The user has left the earlier preset. Its instructions and its limit on tools no longer apply.]"


def announcement(name: str, tools: Sequence[str], instructions: str) -> str:
    head = f'[The user has chosen the preset "{name}". It replaces any earlier one, until they change it.]'
    limit = f"Use only these tools: {', '.join(tools)}." if tools else ""
    return "\n".join(filter(None, [head, limit, instructions]))


def refusal(name: str, tools: Sequence[str]) -> str:
    allowed = ", ".join(tools)
    return f'The preset "{name}" allows only these tools: {allowed}. The user can change it with /preset.'
