"""The escape sequences that make a terminal raise a desktop notification."""

import os
from typing import Literal

from piplug._base.errors import PluginError
from piplug._base.text import one_line

AlertProtocol = Literal["osc9", "osc99", "osc777", "bell"]
_MAX_CHARACTERS = 200


def alert_sequence(title: str, body: str, protocol: AlertProtocol, *, tmux: bool) -> str:
    title, body = (one_line(text)[:_MAX_CHARACTERS] for text in (title, body))
    match protocol:
        case "bell":
            return "\a"
        case "osc9":
            # Several terminals read a number and a semicolon at the start as another command.
            sequence = f"\x1b]9;{_field(title)}: {body}\a"
        case "osc777":
            sequence = f"\x1b]777;notify;{_field(title)};{_field(body)}\a"
        case "osc99":
            name = os.urandom(4).hex()  # a repeated one would replace an earlier notification
            sequence = f"\x1b]99;i={name}:d=0;{title}\x1b\\\x1b]99;i={name}:p=body;{body}\x1b\\"
        case _:
            raise PluginError(f'"{protocol}" is no alert protocol. Use osc9, osc99, osc777 or bell.')
    return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\" if tmux else sequence


def _field(text: str) -> str:
    return text.replace(";", ",")
