"""Moving in the session's tree, and leaving the session for another."""

from pathlib import Path
from typing import NoReturn

from piplug._base.errors import PiError, PluginError
from piplug._base.text import one_line, plain
from piplug._base.threads import methods_wait_in_def
from piplug._session.base import SessionBase
from piplug._wire import protocol
from piplug._wire.protocol.sessions import Arrival, SavedSession
from piplug.messages import Content, TextPart, parts


@methods_wait_in_def
class Navigation(SessionBase):
    async def go_to(
        self,
        entry_id: str,
        *,
        summarize: bool = False,
        instructions: str | None = None,
        replace_instructions: bool = False,
        label: str | None = None,
    ) -> None:
        """Move to an entry of this session, as /tree does. For commands and background tasks.

        For a message of the user's, it moves to just before it, and the terminal puts its text in an empty
        editor. If the model is working or an extension stops the move, it raises `PiError`.

        Args:
            summarize: Have the model summarize the branch that is left, and carry that along.
            instructions: Added to Pi's request for the summary. With `replace_instructions`, they replace it.
            label: For the summary, or without one for the entry.
        """
        moved = await self._connection.call(
            protocol.go_to,
            id=entry_id,
            summarize=summarize,
            instructions=instructions,
            replace_instructions=replace_instructions,
            label=label and one_line(label),
        )
        if not moved:
            raise PiError("An extension cancelled the move in the conversation.")

    async def new_session(
        self,
        prompt: Content | None = None,
        *,
        name: str | None = None,
        draft: str | None = None,
        message: Content | None = None,
        cwd: Path | str | None = None,
    ) -> NoReturn:
        """Start a new session on this one's model. For commands and background tasks.

        This session ends, which cancels the caller. If an extension stops that, it raises `PiError`.

        Args:
            prompt: Sent there as the user's message.
            draft: Left in the editor for the user to send.
            message: Added to the model's context there, without starting a run.
            cwd: The folder to work in, if it is not this session's.
        """
        arrival = await self._arrival("new_session", prompt, name, draft, message)
        await self._connection.call(protocol.new_session, cwd=self._path(cwd), arrival=arrival)
        raise PiError("An extension cancelled the new session.")

    async def fork(
        self,
        entry_id: str | None = None,
        *,
        before: bool = False,
        prompt: Content | None = None,
        name: str | None = None,
        draft: str | None = None,
        message: Content | None = None,
        cwd: Path | str | None = None,
        command: str | None = None,
        keep_trust: bool = False,
    ) -> NoReturn:
        """Go on in a copy of the conversation, up to an entry or whole. The rest is as for `new_session`.

        With `before`, the entry is a message of the user's, and the copy stops short of it.

        Args:
            command: Run there before the prompt, such as `/review src`.
            keep_trust: `cwd` is a copy of this project, and gets the user's decision on it until Pi ends.
        """
        arrival = await self._arrival("fork", prompt, name, draft, message, command, keep_trust)
        await self._connection.call(
            protocol.fork, id=entry_id, before=before, cwd=self._path(cwd), arrival=arrival
        )
        raise PiError("An extension cancelled the fork.")

    async def switch_session(
        self,
        file: Path | str,
        *,
        prompt: Content | None = None,
        draft: str | None = None,
        message: Content | None = None,
        command: str | None = None,
        keep_trust: bool = False,
    ) -> NoReturn:
        """Go on in a saved session, with its folder and model. The rest is as for `fork`."""
        arrival = await self._arrival("switch_session", prompt, None, draft, message, command, keep_trust)
        await self._connection.call(
            protocol.switch_session, file=self.cwd / Path(file).expanduser(), arrival=arrival
        )
        raise PiError("An extension cancelled the switch.")

    async def saved_sessions(
        self, cwd: Path | str | None = None, *, everywhere: bool = False
    ) -> list[SavedSession]:
        """The sessions of this folder, of another or of all, newest first. Pi reads each file for this."""
        folder = None if everywhere else self._path(cwd) or self.cwd
        return await self._connection.call(protocol.saved_sessions, cwd=folder)

    async def reload(self) -> NoReturn:
        """Do what /reload does, which ends the caller. If the model is working, it raises `PiError`."""
        self._check_caller("reload")
        await self._connection.call(protocol.reload)
        raise PiError("Pi did not reload.")

    def _path(self, folder: Path | str | None) -> Path | None:
        return None if folder is None else self.cwd / Path(folder).expanduser()

    def _check_caller(self, method: str) -> None:
        if self.tool_call_id or self.child:
            raise PluginError(
                f"pi.{method} does not work in a tool or a child session. Call it in a command."
            )

    async def _arrival(
        self,
        method: str,
        prompt: Content | None,
        name: str | None,
        draft: str | None,
        message: Content | None,
        command: str | None = None,
        keep_trust: bool = False,
    ) -> Arrival:
        content = None if prompt is None else parts(prompt)
        if content is not None and all(isinstance(it, TextPart) and not it.text.strip() for it in content):
            raise PluginError("The prompt is empty. Leave it out to start no run.")
        self._check_caller(method)
        return {
            "command": command and f"/{command.removeprefix('/')}",
            "trusted": await self._connection.call(protocol.trust_decision) if keep_trust else None,
            "prompt": content,
            "name": name and one_line(name),
            "draft": draft and plain(draft),
            "message": {"customType": self._plugin, "content": parts(message), "display": True}
            if message
            else None,
        }
