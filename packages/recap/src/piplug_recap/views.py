"""The recap above the editor."""

from piplug.views import Styled


def draw_recap(text: str, *, current: bool, wrap: bool = True) -> Styled:
    return Styled(("✦ Recap: " if current else "✦ Earlier recap: ", "accent"), (text, "muted"), wrap=wrap)


def draw_writing() -> Styled:
    return Styled(("✦ ", "accent"), ("Writing a recap…", "muted"))
