"""Why a call is stopped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

MAX_LOSSES = 500
_MAX_HARMS = 4


@dataclass(frozen=True)
class Loss:
    name: str
    note: str
    """What it is, such as `untracked`."""


@dataclass(frozen=True)
class Harm:
    text: str
    """The rest of a sentence that begins with the command."""
    losses: Sequence[Loss] = ()


def losing(text: str, losses: Iterable[Loss]) -> Harm | None:
    return Harm(text, found) if (found := list(dict.fromkeys(losses))) else None


def together(*harms: Harm | None) -> Harm | None:
    """A yes covers the whole call, so the question names all that it would do."""
    found = [it for it in harms if it]
    texts = [*dict.fromkeys(it.text for it in sorted(found, key=lambda it: bool(it.losses)))]
    if len(texts) > _MAX_HARMS:
        texts[_MAX_HARMS - 1 : -1] = [f"does {len(texts) - _MAX_HARMS:,} more such things"]
    losses = [*dict.fromkeys(loss for it in found for loss in it.losses)]
    return Harm(", and ".join(texts), losses) if found else None


@dataclass(frozen=True)
class Concern:
    kind: Literal["deny", "unclear", "ask"]
    call: str
    """As it is shown. Empty if the concern is about the whole command."""
    harm: Harm
    subjects: Sequence[str] = ()
    """What an answer that lasts is remembered by. With none, the user cannot give one."""

    @property
    def sentence(self) -> str:
        return f"`{self.call}` {self.harm.text}" if self.call else self.harm.text

    @property
    def reason(self) -> str:
        """In one line, with the first few losses."""
        if not (losses := self.harm.losses):
            return f"{self.sentence}."
        named = ", ".join(f"{it.name} ({it.note})" for it in losses[:5])
        return f"{self.sentence}: {named}{f' and {self.rest(5)}' if losses[5:] else ''}."

    def rest(self, shown: int) -> str:
        count = len(self.harm.losses)
        return f"{'at least ' * (count >= MAX_LOSSES)}{count - shown:,} more"


def merged(concerns: Iterable[Concern]) -> list[Concern]:
    """A loop that deletes a hundred files is one concern."""
    groups: dict[tuple[str, ...], list[Concern]] = {}
    for it in concerns:
        call = it.call.partition(" ")[0] if it.harm.losses else it.call
        groups.setdefault((it.kind, call, it.harm.text), []).append(it)
    return [
        replace(
            first,
            call=first.call
            if all(it.call == first.call for it in rest)
            else f"{first.call.partition(' ')[0]} …",
            harm=Harm(
                first.harm.text, [*dict.fromkeys(loss for it in (first, *rest) for loss in it.harm.losses)]
            ),
            subjects=[*dict.fromkeys(subject for it in (first, *rest) for subject in it.subjects)],
        )
        for first, *rest in groups.values()
    ]
