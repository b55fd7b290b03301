"""The public names of `piplug`. Events, messages and the test kit have modules of their own."""

from piplug._base.errors import PiError, PluginError, SettingsError
from piplug._base.files import create_file, replace_file
from piplug._base.models import Model, ThinkingLevel
from piplug._base.setup import Setup
from piplug._base.text import counted, one_line, plain
from piplug._plugin.commands import Command
from piplug._plugin.hooks import Hook
from piplug._plugin.model_choice import ModelChoice, ModelSettings
from piplug._plugin.on_off import add_on_off
from piplug._plugin.output import cut
from piplug._plugin.pinned import PinnedText
from piplug._plugin.plugin import Plugin
from piplug._plugin.topics import Topic
from piplug._session.background import Background, Work
from piplug._session.bus import EventBus
from piplug._session.session import Session
from piplug._session.stores import Entries, Flag, Memory, State
from piplug._session.tools import ToolOutput
from piplug._session.tree import Tree
from piplug._session.ui import UI
from piplug._settings.files import read_document
from piplug._settings.layers import AnyCase, Env, GlobalOnly, Layer, Settings
from piplug._wire.protocol.records import Prompt, ToolInfo, Totals
from piplug._wire.protocol.sessions import CommandInfo, ProgramResult, SavedSession, ScopedModel, TreeEntry
from piplug.events import ToolCall
from piplug.events._answers import Block
from piplug.views._callbacks import Completion

__all__ = [
    "UI",
    "AnyCase",
    "Background",
    "Block",
    "Command",
    "CommandInfo",
    "Completion",
    "Entries",
    "Env",
    "EventBus",
    "Flag",
    "GlobalOnly",
    "Hook",
    "Layer",
    "Memory",
    "Model",
    "ModelChoice",
    "ModelSettings",
    "PiError",
    "PinnedText",
    "Plugin",
    "PluginError",
    "ProgramResult",
    "Prompt",
    "SavedSession",
    "ScopedModel",
    "Session",
    "Settings",
    "SettingsError",
    "Setup",
    "State",
    "ThinkingLevel",
    "ToolCall",
    "ToolInfo",
    "ToolOutput",
    "Topic",
    "Totals",
    "Tree",
    "TreeEntry",
    "Work",
    "add_on_off",
    "counted",
    "create_file",
    "cut",
    "one_line",
    "plain",
    "read_document",
    "replace_file",
]
