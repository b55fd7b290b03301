"""What may follow `/btw`."""

from dataclasses import dataclass

from piplug import PluginError

# Linux takes 128 KiB in one argument, which is how a window gets its question.
MAX_QUESTION_BYTES = 100_000


@dataclass(frozen=True)
class Option:
    description: str
    words: int | None = 0
    """How many may follow it; None for any number."""


OPTIONS = {
    "--more": Option("Ask a follow-up in the last thread", None),
    "--window": Option("Ask a full fork, in a new pane or window", None),
    "--threads": Option("Browse the threads"),
    "--copy": Option("Copy the last answer"),
    "--send": Option("Hand the last answer to the main agent", None),
    "--summary": Option("Hand it a summary of the last thread", None),
    "--cancel": Option("Stop the answers that are being written"),
    "--clear": Option("Clear all threads"),
    "--model": Option("Choose the model: provider/model, or default", 1),
}


def parse(typed: str) -> tuple[str | None, str]:
    """The option, if any, and the text. A question may itself begin with dashes: `--force does what?`."""
    first, rest = [*typed.strip().split(maxsplit=1), "", ""][:2]
    if first == "--":
        return None, rest
    option = OPTIONS.get(first.lower())
    if option and (option.words is None or len(rest.split()) <= option.words):
        return first.lower(), rest
    return None, typed.strip()


def check_size(question: str) -> None:
    if len(question.encode(errors="replace")) > MAX_QUESTION_BYTES:
        raise PluginError(
            f"The question is over the limit of {MAX_QUESTION_BYTES:,} bytes. Name a file that holds it."
        )
