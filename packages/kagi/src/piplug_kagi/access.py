"""Asking for permission and a key, and keeping or forgetting them."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import SecretStr

from piplug import Plugin, PluginError, Session, SettingsError
from piplug_kagi import prompts, views
from piplug_kagi.credentials import Credentials, Scope, TypedKey, resolve
from piplug_kagi.permission import Choice, Grant, offered
from piplug_kagi.records import Outgoing
from piplug_kagi.settings import KEYS_PAGE, KagiSettings, check_key

_NO_KEY = f"There is no Kagi key. Get one at {KEYS_PAGE}, and set KAGI_API_KEY or kagi.apiKey."
_NOT_ALLOWED = (
    'Kagi is not allowed, so nothing was sent. Send /kagi-enable first, or save "kagi": {"enabled": true} '
    "in the global settings (in the project's, if they hold the key)."
)


@dataclass
class _Batches:
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    refusals: dict[str | None, Choice] = field(default_factory=dict)
    """By `pi.batch`, so that what one agent was told holds for no other, and for no later reply."""
    approved: dict[tuple[str | None, str | None], Outgoing] = field(default_factory=dict)
    """By batch and call id, the calls that a dialog showed and the user allowed, until they are sent."""


class Access:
    def __init__(self, plugin: Plugin) -> None:
        self.settings = plugin.settings(KagiSettings)
        self.grant = plugin.memory(Grant, "session")
        self._typed = plugin.memory(TypedKey, "process")
        self._batches = plugin.state(_Batches)

    async def credentials(self, pi: Session) -> Credentials:
        return resolve((await self._typed.get(pi)).key, self.settings.layers(pi))

    async def authorize(self, pi: Session, pending: Callable[[], Mapping[str | None, Outgoing]]) -> SecretStr:
        """The key, if the call may go ahead. Calls that arrive together share one question.

        An answer allows only the calls that its dialog showed, with the arguments that it showed.
        """
        batches = self._batches.get(pi)
        async with batches.asking:
            answer = batches.refusals.get(pi.batch)
            if answer is Choice.DENY:
                raise PluginError(prompts.DENIED)
            if answer is Choice.ABORT:
                raise PluginError(prompts.ABORTED)
            credentials = await self.credentials(pi)
            approved = batches.approved.pop((pi.batch, pi.tool_call_id), None)
            once = approved is not None and approved == pending().get(pi.tool_call_id)
            allowed = once or credentials.permit or (await self.grant.get(pi)).holds(time.time())
            if allowed and credentials.key:
                return credentials.key
            if pi.mode != "tui":
                await pi.ui.notify(_NO_KEY if allowed else _NOT_ALLOWED, "error")
                raise await self._abort(pi)
            shown = pending()
            choice = None if allowed else await self._ask_permission(pi, credentials, [*shown.values()])
            if choice is Choice.DENY:
                batches.refusals[pi.batch] = choice
                raise PluginError(prompts.DENIED)
            key = None if choice is Choice.ABORT else credentials.key or await self.ask_key(pi)
            if key is None:
                raise await self._abort(pi)
            if choice:
                batches.approved |= {(pi.batch, id): it for id, it in shown.items() if id != pi.tool_call_id}
                await self._keep(pi, choice, key, credentials)
            return key

    async def ask_key(self, pi: Session) -> SecretStr | None:
        """Only in the terminal: an RPC client would show the key as it is typed."""
        if pi.mode != "tui":
            raise PluginError("A key can be typed only in the terminal. Set KAGI_API_KEY or kagi.apiKey.")
        title = f"Kagi API key, from {KEYS_PAGE}"
        while typed := await pi.ui.secret(title):
            try:
                key = check_key(typed)
            except ValueError as fault:
                title = f"Try again: {fault}"
            else:
                await self._typed.set(pi, TypedKey(key=key))
                return key
        return None

    async def save_key(self, pi: Session, key: SecretStr) -> None:
        """In a file of its own, because people share settings.json and ask the model to edit it."""
        await self.settings.save(pi, "file", api_key=key)
        if any(layer.scope == "global" and layer.values.api_key for layer in self.settings.layers(pi)):
            await self.settings.save(pi, "global", api_key=None)

    async def enable(self, pi: Session) -> None:
        await self.grant.set(pi, Grant(given=True))

    async def revoke(self, pi: Session, *, keys: bool = False) -> None:
        """A file that cannot be changed does not keep the others from being changed."""
        self._batches.get(pi).approved.clear()
        await self.grant.set(pi, Grant())
        if keys:
            await self._typed.set(pi, TypedKey())
        removals = dict.fromkeys(["enabled", "api_key"] if keys else ["enabled"])
        scopes: list[Scope] = ["file", "global", "project"] if pi.setup.project else ["file", "global"]
        faults = []
        for scope in scopes:
            try:
                await self.settings.save(pi, scope, **removals)
            except SettingsError as fault:
                faults.append(str(fault.__cause__ or fault))
        if faults:
            raise PluginError(" ".join([*faults, "Fix that and repeat the command. The rest is done."]))

    async def _ask_permission(
        self, pi: Session, credentials: Credentials, calls: Sequence[Outgoing]
    ) -> Choice:
        choices = {choice.value: choice for choice in offered(credentials)}
        body = views.outgoing(calls)
        return await pi.ui.menu("Send this to Kagi? Calls are billed.", choices, body=body) or Choice.ABORT

    async def _keep(self, pi: Session, choice: Choice, key: SecretStr, credentials: Credentials) -> None:
        try:
            match choice:
                case Choice.TIMED | Choice.SESSION:
                    await self.grant.set(pi, Grant.of(choice, time.time()))
                case Choice.ALWAYS:
                    await self.settings.save(pi, credentials.saved_in[0].scope, enabled=True)
                case Choice.ALWAYS_WITH_KEY:
                    await self.save_key(pi, key)
                    await self.settings.save(pi, "global", enabled=True)
        except SettingsError as fault:
            await pi.ui.notify(f"{fault} Kagi is allowed this once.", "warning")

    async def _abort(self, pi: Session) -> PluginError:
        self._batches.get(pi).refusals[pi.batch] = Choice.ABORT
        await pi.abort()
        return PluginError(prompts.ABORTED)
