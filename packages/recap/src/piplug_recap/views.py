"""The recap above the editor."""

from piplug.views import Styled


def draw_recap(text: str, *, current: bool) -> Styled:
    return Styled(("✦ Recap: " if current else "✦ Earlier recap: ", "accent"), (text, "muted"))


def draw_writing() -> Styled:
    return Styled(("✦ ", "accent"), ("Writing a recap…", "muted"))
