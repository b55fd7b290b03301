"""The `continue` section of the settings."""

from typing import Any

from pydantic import BaseModel, Field


class ContinueSettings(BaseModel):
    # Checked one by one in `load_snippets`, so that a bad snippet does not take the others with it.
    snippets: Any = Field(None, description="Snippets by name, or the path of a file that holds them.")
