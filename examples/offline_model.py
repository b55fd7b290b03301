"""A model in Python: `pi --model offline/reader`. It reads the file that you name, and counts its words.

Put a call to any model library in place of the rules. `metered/reader` is the same behind `/login metered`.
"""

import time
from collections.abc import AsyncIterator

from piplug import Plugin, PluginError, Session
from piplug.messages import ToolResultMessage, Usage
from piplug.providers import Call, Credential, Login, Piece, Request, Thinking

plugin = Plugin("offline-model")
offline = plugin.provider("offline")
metered = plugin.provider("metered", name="Metered reader", key_variable="METERED_API_KEY")

HOUR = 3600


@offline.model("reader", reasoning=True)
@metered.model("reader", reasoning=True, input_price=3, output_price=15)
async def reader(pi: Session, request: Request) -> AsyncIterator[Piece]:
    last = request.messages[-1]
    if isinstance(last, ToolResultMessage):
        yield last.text if last.is_error else f"It has {len(last.text.split())} words."
    elif words := request.prompt.split():
        yield Thinking("The last word should be a file.")
        yield Call("read", {"path": words[-1]})
    else:
        raise PluginError("Name a file.")
    yield Usage(input=len(request.system) // 4, output=10)


@metered.login
async def sign_in(pi: Session, login: Login) -> Credential:
    token = await login.secret("Paste your token")
    return Credential(key=token, refresh_token=token, expires=time.time() + HOUR)


@metered.refresh
async def renew(pi: Session, old: Credential) -> Credential:
    return old.model_copy(update={"expires": time.time() + HOUR})
