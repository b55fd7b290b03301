"""The `kagi` section of the settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SecretStr, StrictBool

from piplug import Env, GlobalOnly

KEYS_PAGE = "kagi.com/api/keys"


def check_key(key: SecretStr) -> SecretStr:
    """The key goes into a header, and an HTTP library's complaint about a header quotes it."""
    text = key.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]{1,1000}", text):
        raise ValueError(f"a Kagi key is one word of ASCII characters, copied from {KEYS_PAGE}")
    return SecretStr(text)


class KagiSettings(BaseModel):
    api_key: Annotated[Annotated[SecretStr, AfterValidator(check_key)] | None, Env("KAGI_API_KEY")] = Field(
        None, description="The key. By itself it gives no permission."
    )
    enabled: StrictBool | None = Field(
        None, description="Saved permission. It counts only beside the key in use."
    )
    # Checked where it is used: a bad setting is ignored, which would send the call to Kagi after all.
    base_url: Annotated[str, Env("KAGI_BASE_URL"), GlobalOnly] = Field(
        "https://kagi.com/api/v1", description="Where calls go."
    )
    timeout_seconds: float = Field(20, gt=0, le=300, description="The time for one call, with its retries.")
