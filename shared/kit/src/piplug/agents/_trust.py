"""A real decision on the project, for files that Pi does not read and so never asks about."""

import asyncio
from dataclasses import dataclass, field

from piplug._base.threads import waits_in_def
from piplug._session.session import Session
from piplug._session.stores import State
from piplug._wire import protocol

_NO, _NOW, _ALWAYS = "Do not trust", "Trust for this session", "Always trust, with its Pi extensions"


@dataclass
class _Decision:
    trusted: bool | None = None
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)


_DECISION = State(_Decision)


@waits_in_def
async def project_trusted(pi: Session, question: str | None = None) -> bool:
    """By `--approve`, a saved decision or `defaultProjectTrust`.

    Where none of them decides, the user is asked once a session, with `question` as the reason. With no
    question or no user, the project is not trusted.
    """
    pi, decision = pi.leader, _DECISION.get(pi)
    async with decision.asking:
        if decision.trusted is None:
            decision.trusted = await pi._connection.call(protocol.trust_decision)
        if decision.trusted is None and question and pi.has_ui:
            answer = await pi.ui.select(f"Trust this project?\n{pi.cwd}\n\n{question}", [_NO, _NOW, _ALWAYS])
            if answer == _ALWAYS:
                await pi._connection.call(protocol.save_trust)
            decision.trusted = answer in (_NOW, _ALWAYS)
    return bool(decision.trusted)
