"""The supervisor's entry point. It is run by its path, since `-m` would import the whole plugin first."""

import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    package = sys.modules["piplug_jobs"] = ModuleType("piplug_jobs")
    package.__path__ = [str(Path(__file__).parents[1])]

    from piplug_jobs.supervisor.server import main

    main()
