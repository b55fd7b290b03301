"""A provider's own way to sign in, inside Pi's /login."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field, SecretStr

from piplug._base.data import Json
from piplug._base.text import one_line, plain
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.connection import Connection
from piplug._wire.protocol.providers import LoginNotice, StoredLogin

_NEVER = 2**53 - 1


class Credential(BaseModel):
    """What a login gives. Pi stores it in its `auth.json`."""

    key: SecretStr
    """What requests get as `request.key`."""
    refresh_token: SecretStr | None = None
    expires: float | None = None
    """When the key stops working, as `time.time()` gives it. Pi refreshes it shortly before."""
    data: Json = Field(default_factory=dict)
    """Whatever else requests need, such as an account's id. It is not hidden from the model."""

    def _for_pi(self) -> StoredLogin:
        return {
            "access": self.key.get_secret_value(),
            "refresh": self.refresh_token.get_secret_value() if self.refresh_token else "",
            "expires": _NEVER if self.expires is None else self.expires * 1000,
            "data": self.data,
        }

    @classmethod
    def _from_pi(cls, stored: StoredLogin) -> Self:
        return cls(
            key=SecretStr(stored["access"]),
            refresh_token=SecretStr(stored["refresh"]) if stored["refresh"] else None,
            expires=stored["expires"] / 1000,
            data=stored["data"],
        )


@methods_wait_in_def
class Login:
    """The dialog of /login. If the user presses Escape, the login function is cancelled."""

    def __init__(self, connection: Connection, dialog: str) -> None:
        self._connection = connection
        self._dialog = dialog

    async def ask(self, message: str) -> str:
        """A line of text."""
        return await self._ask(message, secret=False)

    async def secret(self, message: str) -> SecretStr:
        """A line that is masked as it is typed."""
        return SecretStr(await self._ask(message, secret=True))

    async def select(self, message: str, options: Sequence[str]) -> str:
        """One of the options."""
        return options[int(await self._ask(message, secret=False, options=options))]

    async def open(self, url: str, *, instructions: str = "", code: str | None = None) -> None:
        """Send the user to a page. With `code`, show the code that they must enter there."""
        notice: LoginNotice = {"url": one_line(url), "message": plain(instructions)}
        if code:
            notice["code"] = one_line(code)
        await self._connection.call(protocol.login_notice, id=self._dialog, notice=notice)

    async def progress(self, message: str) -> None:
        """Say what the login is waiting for."""
        await self._connection.call(
            protocol.login_notice, id=self._dialog, notice={"message": plain(message)}
        )

    async def _ask(self, message: str, *, secret: bool, options: Sequence[str] = ()) -> str:
        return await self._connection.call(
            protocol.login_question,
            id=self._dialog,
            question={
                "message": plain(message),
                "secret": secret,
                "options": [one_line(it) for it in options],
            },
        )
