"""What the console's pages show."""

from collections.abc import Iterable, Sequence

from piplug.messages import AssistantMessage, CallPart, Message, ToolResultMessage, UserMessage
from piplug.views import Choice, Markdown, Styled, View
from piplug_agent_teams.board import Item, name_of
from piplug_agent_teams.conversation import describe_call
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.prompts import line_of
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import state_of
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import clipped, title_of
from piplug_agent_teams.views.widget import short, usage

Subject = Worker | Definition | str
"""A worker, a role, or the id of an item."""
_MESSAGES_SHOWN = 200
_RESULT_LINES = 3
_LETTERS_SHOWN = 10
_END_SHOWN = 500


def totals(team: Team) -> str:
    states = [it.state for it in team.board.items.values() if it.state != "superseded"]
    done = f"{states.count('completed')} of {len(states)} done"
    cost, model = sum(it.member.cost for it in team.roster.all.values()), team.options.model or "the leader's"
    return f"{len(team.roster.busy())} busy · {done} · ${cost:.3f} · model: {model}"


def _worker_choice(team: Team, worker: Worker) -> Choice[Subject]:
    """A narrow list has no descriptions, so the cost is in the label."""
    item, unread = team.work_of(worker), len(worker.mail)
    details = [usage(worker.member), unread and f"{unread} unread", item and item.subject]
    label = f"{short(worker.name)} · {state_of(team, worker)} · ${worker.member.cost:.3f}"
    return Choice(label, worker, " · ".join(it for it in details if it))


def roster(team: Team, workers: Iterable[Worker], roles: Sequence[Definition]) -> list[Choice[Subject]]:
    choices = [_worker_choice(team, it) for it in workers]
    return [*choices, *(Choice(f"role {it.name}", it, title_of(it.description or "")) for it in roles)]


def _obstacle(team: Team, item: Item) -> str:
    return team.board.obstacle(item) or "" if item.state == "pending" else ""


def board(team: Team, ids: Iterable[str]) -> list[Choice[Subject]]:
    """`pending/recovery-required` would leave a narrow list no room for the subject."""
    choices: list[Choice[Subject]] = []
    for item in (team.board.items[id] for id in ids):
        status = "needs retry" if item.recovery else "parked" if item.parked else item.state
        detail = name_of(item.owner or "") or _obstacle(team, item) or title_of(item.note)
        choices.append(Choice(f"{status} · {item.subject}", item.id, detail))
    return choices


def summary(team: Team, roles: Sequence[Definition]) -> str:
    workers = [f"  {it.label}: {it.description}" for it in roster(team, team.roster.all.values(), roles)]
    items = [
        f"  {line_of(it, team.board).removeprefix(f'{it.id}: ' if it.delegated else '')}"
        for it in team.board.items.values()
    ]
    return "\n".join([totals(team), "Roster", *workers, "Board", *(items or ["  empty"])])


def _facts(**facts: str | None) -> list[View]:
    return [Styled((f"{name}: ", "muted"), value) for name, value in facts.items() if value]


def _rights(role: Definition, inherited: bool) -> str:
    tools = "the leader's" if inherited else ", ".join(role.tools or ["none"])
    return tools + " (read-only)" * bool(role.read_only) + " (in a worktree)" * bool(role.worktree)


def role_page(role: Definition) -> View:
    tools = _rights(role, role.tools is None)
    facts = _facts(Source=role.source, Model=role.model, Tools=tools, Review=role.verify, Check=role.check)
    return [*facts, "", Markdown(role.prompt or "")]


def item_page(team: Team, item: Item) -> View:
    facts = _facts(
        State=item.status,
        Owner=name_of(item.owner or ""),
        Needs=", ".join(team.board.items[id].subject for id in item.depends_on),
        Blocked=_obstacle(team, item),
        Resources=", ".join(item.resources),
        Review=item.verify,
        Check=item.check,
        Branch=item.tree.branch if item.tree else None,
        Note=item.note,
    )
    result: list[View] = ["", Styled(("Result", "bold")), Markdown(item.result)] if item.result else []
    return [*facts, "", Markdown(item.description), *result]


def _logged(worker: Worker, entry: Letter | Notice) -> str:
    if isinstance(entry, Notice):
        return f"{entry.status}. {entry.reason}"
    return (
        f"From {entry.sender}: {entry.text}"
        if entry.to == worker.handle
        else f"To {name_of(entry.to)}: {entry.text}"
    )


def worker_page(team: Team, worker: Worker, transcript: View, streaming: str) -> View:
    """The page follows its end, so what is true now comes last."""
    member, item = worker.member, team.work_of(worker)
    tools = _rights(member.role, member.role.tools is None)
    view = _facts(Model=member.model or member.role.model, Tools=tools, Boss=member.boss)
    view += [Styled((f"✉ {title_of(_logged(worker, line))}", "dim"), wrap=False) for line in worker.log]
    view.append(transcript)
    if streaming:
        view += ["", Markdown(streaming)]
    if worker.reviewing or team.limit.queued(worker.handle):
        now = f"In review: {worker.activity}" if worker.reviewing else "It waits in the queue."
        view += ["", Styled((now, "muted"), wrap=False)]
    elif item and item.note and not worker.task:
        view += ["", Styled((clipped(f"{item.subject}: {item.note}"), "warning"))]
    if len(unread := worker.mail) > _LETTERS_SHOWN:
        view += ["", Styled((f"{len(unread) - _LETTERS_SHOWN} more unread", "dim"))]
    for letter in unread[-_LETTERS_SHOWN:]:
        source = f"Unread, from {letter.sender or 'its worker'}: "
        view += ["", Styled((source, "warning"), clipped(letter.text))]
    return view


def transcript(messages: Sequence[Message], place: str | None) -> View:
    earlier = len(messages) - _MESSAGES_SHOWN
    cut = [Styled((f"{earlier} earlier messages: {place}", "dim"))] if earlier > 0 else []
    return [cut, *map(_message, messages[-_MESSAGES_SHOWN:])]


def _call(call: CallPart) -> list[View]:
    """A question or a result is there to be read, so one line of it will not do."""
    given = call.arguments
    if call.name == "agent_event":
        head, text = f"agent_event {given.get('to') or ''}", given.get("message")
    else:
        head, text = describe_call(call), call.name == "work" and given.get("result")
    line = Styled((f"● {head}", "toolTitle"), wrap=False)
    return [line, Markdown(str(text))] if text else [line]


def _abridged(text: str) -> str:
    """With its end, because mail follows the task in one message."""
    start, end = clipped(text[:-_END_SHOWN]), text[-_END_SHOWN:]
    return text if start + end == text else f"{start}\n{end}"


def _message(message: Message) -> View:
    if isinstance(message, UserMessage):
        return ["", Styled(("› ", "accent"), (_abridged(message.text), "userMessageText"))]
    if isinstance(message, AssistantMessage):
        said: View = ["", Markdown(message.text)] if message.text.strip() else []
        error = [Styled((message.error_message or "", "error"))] if message.stop_reason == "error" else []
        return [said, *map(_call, message.calls), error]
    if isinstance(message, ToolResultMessage):
        text, style = message.text.strip(), "error" if message.is_error else "dim"
        if message.tool_name == "agent_event":
            return Styled((clipped(text), style))
        lines = text[:2_000].split("\n")[:_RESULT_LINES]
        if more := text.count("\n") + 1 - len(lines):
            lines.append(f"… {more} more line{'s' * (more != 1)}")
        return [Styled((f"  {line}", style), wrap=False) for line in lines]
    return []
