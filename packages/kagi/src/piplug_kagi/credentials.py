"""Where the key comes from, and whether permission is saved beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, SecretStr

from piplug import Layer
from piplug_kagi.settings import KagiSettings

Scope = Literal["file", "global", "project"]
_WEAKEST_FIRST: tuple[Scope, ...] = ("file", "global", "project")


class TypedKey(BaseModel):
    key: SecretStr | None = None


@dataclass(frozen=True)
class Place:
    scope: Scope
    source: str

    def __str__(self) -> str:
        return f"{self.source} ({self.scope} scope)"


@dataclass(frozen=True)
class Credentials:
    key: SecretStr | None
    """The key in use."""
    saved_in: Sequence[Place]
    """Where that key is saved, strongest first. Empty if it is only in memory."""
    other_keys: Sequence[Place]
    enabled: Sequence[Place]
    disabled: Sequence[Place]
    """Files above the key's scope that say `enabled: false`."""

    @property
    def permit(self) -> Place | None:
        """The saved permission that counts for the key in use."""
        scopes = {place.scope for place in self.saved_in}
        if "file" in scopes:  # kagi.json is where the global settings keep their key
            scopes.add("global")
        return None if self.disabled else next((it for it in self.enabled if it.scope in scopes), None)


def resolve(typed: SecretStr | None, layers: Sequence[Layer[KagiSettings]]) -> Credentials:
    """A typed key comes first, then the strongest layer's."""
    found = [
        (Place("global" if layer.scope == "environment" else layer.scope, layer.source), layer.values)
        for layer in reversed(layers)
    ]
    saved = [(place, values.api_key) for place, values in found if values.api_key]
    key = typed or next((key for _, key in saved), None)
    saved_in = [place for place, other in saved if other == key]
    above = _WEAKEST_FIRST[_WEAKEST_FIRST.index(saved_in[0].scope if saved_in else "global") + 1 :]
    return Credentials(
        key,
        saved_in,
        other_keys=[place for place, other in saved if other != key],
        enabled=[place for place, values in found if values.enabled],
        disabled=[place for place, values in found if values.enabled is False and place.scope in above],
    )
