"""Write plugins for Pi, the terminal coding agent, in Python. `_api` lists the public names."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piplug._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # On first use, so that `piplug run` does not wait for pydantic before it starts Pi.
        if name != "__all__" and (name.startswith("_") or find_spec(f"piplug.{name}")):
            raise AttributeError(f"module 'piplug' has no attribute {name!r}")
        return getattr(import_module("piplug._api"), name)

    def __dir__() -> list[str]:
        return import_module("piplug._api").__all__
