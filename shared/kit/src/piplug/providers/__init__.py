"""Models that are written in Python, routers that choose a model, classifiers, and MCP servers."""

from piplug.providers._classifiers import Choice, Score, Verdict, YesNo, classifiers, classify
from piplug.providers._login import Credential, Login
from piplug.providers._mcp import McpServer, mcp_servers
from piplug.providers._provider import ModelSpec, Provider
from piplug.providers._replies import (
    Call,
    ContextFullError,
    Piece,
    Request,
    Thinking,
    ToolSpec,
    Truncated,
    TryAgainError,
)
from piplug.providers._routers import Attempt, Route, RouteRequest

__all__ = [
    "Attempt",
    "Call",
    "Choice",
    "ContextFullError",
    "Credential",
    "Login",
    "McpServer",
    "ModelSpec",
    "Piece",
    "Provider",
    "Request",
    "Route",
    "RouteRequest",
    "Score",
    "Thinking",
    "ToolSpec",
    "Truncated",
    "TryAgainError",
    "Verdict",
    "YesNo",
    "classifiers",
    "classify",
    "mcp_servers",
]
