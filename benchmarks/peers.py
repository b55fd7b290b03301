"""The JavaScript plugins that piplug is measured against, installed from npm into the cache on first use."""

import shutil

from piplug._install.pi import PACKAGE, PINNED, provision
from piplug.testing import PiHome

VERSIONS = {"@tintinweb/pi-subagents": "0.19.0", "pi-subagents": "0.88.1", "pi-btw": "0.8.1"}
PLAN_MODE = f"{PACKAGE}/examples/extensions/plan-mode"
MEMORY, MEMORY_VERSION = "@samfp/pi-memory", "1.5.0"
JAVASCRIPT_SET = ("@tintinweb/pi-subagents", "pi-btw", PLAN_MODE)


def add_peers(home: PiHome, *names: str) -> None:
    """Have Pi load these as its users do: as packages in its settings."""
    packages = [f"{name}@{version}" for name, version in {PACKAGE: PINNED, **VERSIONS}.items()]
    _, modules = provision(f"peers-{PINNED}-{'-'.join(VERSIONS.values())}", packages, "the JavaScript peers")
    paths = {name: str(modules / name) for name in names}
    extension = [paths.pop(PLAN_MODE)] if PLAN_MODE in paths else []
    home.settings({"packages": list(paths.values()), "extensions": extension})


def add_memory_peer(home: PiHome) -> None:
    """Without its library for embeddings, which would download a model. It then searches by keywords."""
    packages = [f"{PACKAGE}@{PINNED}", f"{MEMORY}@{MEMORY_VERSION}"]
    _, modules = provision(f"memory-peer-{PINNED}-{MEMORY_VERSION}", packages, "the memory peer")
    if (embeddings := modules / "@xenova").exists():
        shutil.rmtree(embeddings)
    home.settings({"packages": [str(modules / MEMORY)]})
