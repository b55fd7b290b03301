"""Test plugins in a real Pi, on a scripted model. Under pytest, ask for the `pi` fixture."""

from piplug.testing._apis import APIS, Api
from piplug.testing._habits import Habit
from piplug.testing._home import PiHome
from piplug.testing._model import ScriptedModel
from piplug.testing._replies import Answer, Call, Fail, Reply
from piplug.testing._repository import Repository, lived_in
from piplug.testing._requests import Message, Request, ToolSchema
from piplug.testing._rpc import Dialog, Rpc, ToolOutcome
from piplug.testing._terminal import Cell, Terminal
from piplug.testing._tour import Tour

__all__ = [
    "APIS",
    "Answer",
    "Api",
    "Call",
    "Cell",
    "Dialog",
    "Fail",
    "Habit",
    "Message",
    "PiHome",
    "Reply",
    "Repository",
    "Request",
    "Rpc",
    "ScriptedModel",
    "Terminal",
    "ToolOutcome",
    "ToolSchema",
    "Tour",
    "lived_in",
]
