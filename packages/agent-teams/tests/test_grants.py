"""What a definition's keys come to: tools, allowed calls and a model."""

import pytest

from piplug import Model
from piplug_agent_teams.definition_files import parse
from piplug_agent_teams.grants import Offer, grant, inherits_all
from piplug_agent_teams.model_names import resolve, split_level
from piplug_agent_teams.rules import decide

ACTIVE = ["read", "bash", "edit", "write", "agent", "work", "agent_event", "kagi_search", "kagi_extract"]
GRANTABLE = [*ACTIVE, "grep", "find", "ls", "mcp__my_docs__get", "mcp__my_docs__put", "mcp__mail__send"]
OFFER = Offer(ACTIVE, GRANTABLE, [*GRANTABLE, "powershell"])
WEB = "kagi_search kagi_extract"


def role(front):
    return parse(f"---\n{front}\n---\n".encode(), "a", "a.md")


def test_no_tools_key_means_the_leaders():
    assert inherits_all(role("description: General purpose\nmodel: sonnet"), 1)


@pytest.mark.parametrize(
    ("front", "tools"),
    [
        ("tools: Read, Glob", "read find"),
        ("tools: [Read, LS, MultiEdit, Task, WebFetch, SendMessage]", "read ls edit agent kagi_extract"),
        ('tools: "*"', f"read bash edit write agent {WEB}"),
        ("tools: *", f"read bash edit write agent {WEB}"),
        ("tools: none", ""),
        ("tools: []", ""),
        ("tools:", ""),
        ("tools: read, Teleport, grep", "read grep"),
        ("tools:\n  write: false\n  bash: false", f"read grep find ls agent {WEB}"),
        ("tools:\n  write: false\n  edit: true\n  kagi_*: false\n  task: false", "read bash edit"),
        ("tools:\n  read: true\n  bash: true", "read grep find ls bash"),
        ('tools:\n  "*": false\n  read: true', "read"),
        ("disallowed_tools: write", f"read bash edit agent {WEB}"),
        ("tools: Read, Bash, Write\ndisallowedTools: Bash(git push *), Write", "read"),
        ("tools: read, bash\nexcludeTools:\n  - bash", "read"),
        ("tools: mcp__my-docs", "mcp__my_docs__get mcp__my_docs__put"),
        ("tools: mcp:my-docs/get, mcp__mail__*", "mcp__my_docs__get mcp__mail__send"),
        ("tools: mcp__*\ndisallowedTools: mcp__my_docs", "mcp__mail__send"),
        ("permission:\n  edit: deny\n  webfetch: deny", "read bash agent kagi_search"),
        ('permissions:\n  bash:\n    "*": deny\n  edit:\n    "**/*": deny', f"read grep find ls agent {WEB}"),
        ('permission:\n  "*": deny\n  read: allow\n  grep: allow', "read grep"),
        ("permission: deny", ""),
        ("isolated: true", "read bash edit write"),
        ("extensions: false\ntools: read, kagi_search", "read"),
        ('tools: "*, ext:kagi/kagi_search"', "read bash edit write kagi_search"),
        ("allowed_subagents: none", f"read bash edit write {WEB}"),
        ("maxSubagentDepth: 1", f"read bash edit write {WEB}"),
        ("tools: Read, Bash\nhooks:\n  PreToolUse:\n    - matcher: Bash|Edit\n      hooks: []", "read"),
        ("tools: Read\nhooks:\n  PreToolUse:\n    - hooks: []", ""),
        ("tools: Read\nhooks:\n  Stop:\n    - hooks: []", "read"),
    ],
)
def test_tools(front, tools):
    assert not inherits_all(role(front), 1)
    assert set(grant(role(front), OFFER).tools) == {*tools.split(), "work", "agent_event"}


def test_what_is_left_out_is_noted():
    assert grant(role("tools: Read, Teleport, PowerShell"), OFFER).notes == [
        "It does not get powershell, which you do not have.",
        "Left out, as Pi has no such tool here: Teleport.",
    ]


BUILDS = 'permission:\n  bash:\n    "make *": allow\n    tsc: allow\n    "*": deny'
CAREFUL = 'permission:\n  bash: {"git *": ask, "git status*": allow, "sudo *": deny, "rm -rf *": ask}'
EDITS = 'permission:\n  edit:\n    "**/*.env*": deny\n    ".git/**": deny\n    "*.env.example": allow'
DOCS = 'permission:\n  edit:\n    *: deny\n    "*.md": allow'


@pytest.mark.parametrize(
    ("front", "tool", "subject", "action"),
    [
        (BUILDS, "bash", "tsc", "allow"),
        (BUILDS, "bash", "make && make test 2>&1 >/dev/null", "allow"),
        (BUILDS, "bash", "tsc --watch", "deny"),
        (BUILDS, "bash", "make; touch x", "deny"),
        (BUILDS, "bash", "make $(touch x)", "deny"),
        (BUILDS, "bash", "make > log", "deny"),
        (BUILDS, "bash", "PATH=.; make", "deny"),
        (BUILDS, "bash", "make '", "deny"),
        (CAREFUL, "bash", "grep sudo notes | wc", "allow"),
        (CAREFUL, "bash", "git status -s", "allow"),
        (CAREFUL, "bash", "cd a && git  'push'", "ask"),
        (CAREFUL, "bash", "ls | xargs rm -rf", "ask"),
        (CAREFUL, "bash", "A=1 /usr/bin/sudo ls", "deny"),
        (CAREFUL, "bash", "sh -c 'ls; sudo ls'", "deny"),
        (CAREFUL, "bash", "$PROGRAM ls", "deny"),
        ('permission:\n  bash:\n    "git push *": deny\n    "git *": allow', "bash", "git push", "deny"),
        ("permission:\n  bash: ask", "bash", "ls", "ask"),
        (EDITS, "edit", "src/a.py", "allow"),
        (EDITS, "write", ".env", "deny"),
        (EDITS, "write", "a/../b/.ENV.local", "deny"),
        (EDITS, "write", "{cwd}/.git/config", "deny"),
        (EDITS, "write", "link", "deny"),
        (EDITS, "write", ".env.example", "allow"),
        (DOCS, "write", "docs/a.md", "allow"),
        (DOCS, "write", "a.py", "deny"),
        (DOCS, "write", "../a.md", "deny"),
        ("tools: Bash(git diff:*), Bash(ls)", "bash", "git diff --stat", "allow"),
        ("tools: Bash(git diff:*), Bash(ls)", "bash", "git push", "deny"),
        ("tools: Bash(git diff:*), Bash", "bash", "git push", "allow"),
        ("tools: Edit(/docs/**)", "edit", "docs/a/b.md", "allow"),
        ("tools: Edit(/docs/**)", "edit", "src/b.py", "deny"),
        ("tools: Agent(scout, tester)", "agent", "tester", "allow"),
        ("tools: Agent(scout, tester)", "agent", "worker", "deny"),
        ("allowedAgents: scout", "agent", "worker", "deny"),
        ("permission:\n  external_directory: deny", "read", "a.py", "allow"),
        ("permission:\n  external_directory: deny", "read", "../a.py", "deny"),
        ("permission:\n  external_directory: ask", "bash", "cat ../a.py", "ask"),
    ],
)
@pytest.mark.posix
def test_calls(front, tool, subject, action, tmp_path):
    (tmp_path / "link").symlink_to(".env")
    given = grant(role(front), OFFER)
    key = {"bash": "command", "agent": "role"}.get(tool, "path")
    arguments = {key: subject.replace("{cwd}", str(tmp_path)), "action": "delegate"}
    assert tool in given.tools
    assert decide(given.rules, tool, arguments, tmp_path) == action


MODELS = [
    Model(provider=name.partition("/")[0], id=name.partition("/")[2])
    for name in [
        *("anthropic/claude-sonnet-4-20250514", "anthropic/claude-sonnet-4-5-20250929"),
        *("anthropic/claude-sonnet-4-5", "anthropic/claude-3-7-sonnet-latest", "anthropic/claude-opus-4-1"),
        *("anthropic/claude-haiku-4-5", "gateway/anthropic/claude-sonnet-4.5", "gateway/openai/gpt-5"),
        *("openai/gpt-5", "openai/gpt-5-mini", "local/qwen:high"),
        "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
    ]
]


@pytest.mark.parametrize(
    ("written", "current", "model", "level"),
    [
        ("sonnet", "anthropic/claude-opus-4-1", "anthropic/claude-sonnet-4-5", None),
        ("Sonnet[1m]", "anthropic/claude-opus-4-1", "anthropic/claude-sonnet-4-5", None),
        ("sonnet", "anthropic/claude-3-7-sonnet-latest", "anthropic/claude-3-7-sonnet-latest", None),
        ("sonnet", "gateway/openai/gpt-5", "gateway/anthropic/claude-sonnet-4.5", None),
        ("sonnet", "openai/gpt-5", None, None),
        ("claude-4-sonnet", "anthropic/claude-opus-4-1", "anthropic/claude-sonnet-4-20250514", None),
        ("anthropic/claude-haiku-4-5-20251001", "openai/gpt-5", "anthropic/claude-haiku-4-5", None),
        ("openai/gpt-5:high", "anthropic/claude-opus-4-1", "openai/gpt-5", "high"),
        ("opencode/gpt-5:Low", "openai/gpt-5-mini", "openai/gpt-5", "low"),
        ("google/gemini-2.5-flash", "openai/gpt-5", None, None),
        ("claude-haiku-4.5", str(MODELS[-1]), str(MODELS[-1]), None),
        ("qwen:high", "local/qwen:high", "local/qwen:high", None),
    ],
)
def test_models(written, current, model, level):
    name, found_level = split_level(written, MODELS)
    found = resolve(name, MODELS, next(it for it in MODELS if str(it) == current))
    assert (found and str(found), found_level) == (model, level)
