"""A preset's tools and instructions, applied so that the provider's prompt cache stays valid.

The instructions are appended to the conversation, and other tools are refused but still declared. Both
reach the model when the next run starts, so cycling past a preset costs nothing.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from piplug import Block, PinnedText, Plugin, PluginError, Session, one_line
from piplug.events import BeforeAgentStart, PrepareRun, ToolCall
from piplug.messages import CustomMessage
from piplug_presets import prompts
from piplug_presets.settings import Preset


class Rules(BaseModel, frozen=True):
    """Stored whole, so that a resumed session keeps them even if the settings have changed."""

    version: Literal[1] = 1
    name: str = ""
    """Empty if no preset with tools or instructions is in use."""
    tools: tuple[str, ...] = ()
    instructions: str = ""


async def rules_of(pi: Session, name: str, preset: Preset) -> Rules:
    """With the tools spelled as Pi has them."""
    if not (preset.tools or preset.instructions):
        return Rules()
    known = {tool.name.casefold(): tool.name for tool in await pi.tools()}
    tools = dict.fromkeys(known[it.casefold()] for it in preset.tools if it.casefold() in known)
    if unknown := one_line(", ".join(it for it in preset.tools if it.casefold() not in known)):
        problem = f"Pi has no tool called {unknown}. It has {', '.join(known.values())}."
        if not tools:
            raise PluginError(problem)
        pi.setup.warn(f"The preset {name}: {problem}")
    return Rules(name=name, tools=tuple(tools), instructions=preset.instructions or "")


@dataclass
class _State:
    rules: Rules
    told: str = prompts.ENDED
    """The last announcement in the model's context. A context with none needs no word of an end."""


class ActiveRules:
    def __init__(self, plugin: Plugin) -> None:
        self._message_type = plugin.name
        self._stored = plugin.entries(Rules, "rules")
        self._state = plugin.state(lambda: _State(Rules()))
        self._gate = plugin.gate(enabled=False)(self.refuse_other_tools)
        self._on_run = plugin.hook(enabled=False)(self.prepare_run)
        self._pinned = PinnedText(plugin, self._told)

    def get(self, pi: Session) -> Rules:
        return self._state.get(pi).rules

    async def set(self, pi: Session, rules: Rules) -> None:
        if rules != self.get(pi):
            await self._stored.append(pi, rules)
            await self._follow(pi, rules)

    async def restore(self, pi: Session) -> None:
        """Take the rules of the current branch."""
        stored = await self._stored.last(pi)
        self._state.get(pi).told = await self._last_announcement(pi) if stored else prompts.ENDED
        if stored or self.get(pi).name:
            await self._follow(pi, stored or Rules())

    async def _follow(self, pi: Session, rules: Rules) -> None:
        state = self._state.get(pi)
        state.rules = rules
        await self._gate.switch(pi, bool(rules.tools))
        for hook in self._on_run, self._pinned:
            await hook.switch(pi, bool(rules.name) or state.told != prompts.ENDED)
        await pi.ui.status(f"preset {rules.name}" if rules.name else None)

    async def refuse_other_tools(self, pi: Session, call: ToolCall) -> Block | None:
        rules = self.get(pi)
        if not rules.tools or call.tool_name in rules.tools:
            return None
        # A child agent needs such tools to report, and whatever they start comes through this gate too.
        if pi.is_child and any(it.name == call.tool_name and it.contained for it in await pi.tools()):
            return None
        return Block(prompts.refusal(rules.name, rules.tools))

    async def prepare_run(self, pi: Session, event: BeforeAgentStart) -> PrepareRun | None:
        if wanted := self.get(pi).tools:
            active = [tool.name for tool in await pi.tools() if tool.active]
            if missing := [name for name in wanted if name not in active]:
                await pi.set_active_tools([*active, *missing])
        state = self._state.get(pi)
        rules = state.rules
        text = (
            prompts.announcement(rules.name, rules.tools, rules.instructions) if rules.name else prompts.ENDED
        )
        if text == state.told:
            return None
        state.told = text
        return PrepareRun(message=CustomMessage(custom_type=self._message_type, content=text, display=False))

    async def _told(self, pi: Session) -> str | None:
        told = self._state.get(pi).told
        return None if told == prompts.ENDED else told

    async def _last_announcement(self, pi: Session) -> str:
        messages = (entry.message for entry in reversed(await pi.context()))
        ours = (
            it.text
            for it in messages
            if isinstance(it, CustomMessage) and it.custom_type == self._message_type
        )
        return next(ours, prompts.ENDED)
