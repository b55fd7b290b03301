"""One zone's lighting, and telling the user's changes from ours."""

from dataclasses import asdict, dataclass, replace


@dataclass(frozen=True)
class Lighting:
    """What a zone lacks, or what is never changed on it, is None."""

    brightness: int
    on: bool = True
    effect: int | None = None
    """Also None while the zone is off, because the firmware then hides it."""
    colour: tuple[int, int] | None = None
    speed: int | None = None


@dataclass(frozen=True)
class SavedLighting:
    """What is saved of a zone while it shows Pi's state."""

    own: Lighting
    """What the user gets back."""
    left: Lighting | None = None
    """How it read after our last write. None during a write, so that half of one is not taken as theirs."""

    def to_restore(self, seen: Lighting) -> Lighting:
        """The user's lighting, with what they have changed since by key, in VIA or by replugging."""
        if self.left is None:
            return self.own
        if seen.colour != self.left.colour:
            return seen
        before = asdict(self.left)
        changes = {name: it for name, it in asdict(seen).items() if it not in (before[name], None)}
        return replace(self.own, **changes)
