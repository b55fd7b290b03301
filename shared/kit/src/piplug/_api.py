"""The public names of `piplug`. Events, messages and the test kit have modules of their own."""

from piplug._answers import Block
from piplug._commands import Command, Completion
from piplug._errors import PiError, PluginError, SettingsError
from piplug._files import create_file
from piplug._hooks import Hook
from piplug._model_choice import ModelChoice, ModelSettings
from piplug._models import Model, ThinkingLevel
from piplug._output import cut
from piplug._plugin import Plugin
from piplug._session import Session, ToolInfo
from piplug._settings import AnyCase, Env, GlobalOnly, Layer, Settings
from piplug._settings_file import read_document
from piplug._setup import Setup
from piplug._stores import Entries, Flag, Memory, State
from piplug._text import one_line, plain
from piplug._tools import ToolOutput
from piplug._topics import Topic
from piplug._totals import Totals
from piplug._ui import UI
from piplug.events import ToolCall

__all__ = [
    "UI",
    "AnyCase",
    "Block",
    "Command",
    "Completion",
    "Entries",
    "Env",
    "Flag",
    "GlobalOnly",
    "Hook",
    "Layer",
    "Memory",
    "Model",
    "ModelChoice",
    "ModelSettings",
    "PiError",
    "Plugin",
    "PluginError",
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
    "create_file",
    "cut",
    "one_line",
    "plain",
    "read_document",
]
