"""What the console's lists and pages show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from piplug.views import Choice, Markdown, Styled, View
from piplug_agent_teams import rules
from piplug_agent_teams.board import Item, name_of
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.role_list import purpose
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import urgency
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import clipped, listed, title_of
from piplug_agent_teams.tool_names import in_short
from piplug_agent_teams.views.patch import files_view
from piplug_agent_teams.views.transcript import letter
from piplug_agent_teams.views.widget import short, usage
from piplug_agent_teams.views.words import changes_in_short, item_state, worker_state

_LETTERS_SHOWN = 10
_END_SHOWN = 500


@dataclass(frozen=True)
class Branch:
    """Changes that no worker of this session answers for."""

    name: str


Subject = Worker | Definition | Branch | str
"""A `str` is the id of an item."""


def totals(team: Team) -> str:
    states = [it.state for it in team.board.items.values() if it.state != "superseded"]
    done = f"{states.count('completed')} of {len(states)} done"
    cost, model = sum(it.member.cost for it in team.roster.all.values()), team.options.model or "the leader's"
    return f"{len(team.roster.busy())} busy · {done} · ${cost:.3f} · model: {model}"


def workers_by_urgency(team: Team) -> list[Worker]:
    return sorted(team.roster.all.values(), key=lambda it: urgency(team, it))


def items_by_urgency(team: Team) -> list[str]:
    def rank(item: Item) -> int:
        if (item.parked or item.recovery) and not item.cancelled:
            return 0
        return 1 if item.changes and item.changes.waiting and not item.owner else 2 if item.unfinished else 3

    return [it.id for it in sorted(team.board.items.values(), key=rank)]


def choice(team: Team, subject: Subject) -> Choice[Subject]:
    """A narrow list has no descriptions, so what matters most is in the label."""
    if isinstance(subject, Worker):
        item, unread = team.work_of(subject), len(subject.mail)
        details = [item and item.subject, unread and f"{unread} unread", usage(subject.member)]
        label = f"{short(subject.name)} · {worker_state(team, subject)} · ${subject.member.cost:.3f}"
        return Choice(label, subject, " · ".join(it for it in details if it))
    if isinstance(subject, Definition):
        return Choice(subject.name, subject, title_of(purpose(subject)))
    if isinstance(subject, Branch):
        return Choice(f"{subject.name} · ready to apply", subject, "from an earlier session")
    item = team.board.items[subject]
    detail = _obstacle(team, item) or name_of(item.owner or item.assignee or item.worker or "")
    return Choice(f"{item_state(item)} · {item.subject}", subject, detail)


def _obstacle(team: Team, item: Item) -> str:
    return team.board.obstacle(item) or "" if item.state == "pending" else ""


def summary(team: Team, roles: Sequence[Definition]) -> str:
    """The console, outside the terminal."""

    def lines(subjects: Iterable[Subject]) -> list[str]:
        choices = [choice(team, it) for it in subjects]
        return [f"  {it.label}: {it.description}".rstrip(": ") for it in choices] or ["  none"]

    workers, items = lines(workers_by_urgency(team)), lines(items_by_urgency(team))
    names = listed([it.name for it in roles], 40)
    return "\n".join([totals(team), "Workers", *workers, "Board", *items, f"Roles: {names}"])


def _facts(**facts: str | None) -> list[View]:
    return [Styled((f"{name.replace('_', ' ')}: ", "muted"), value) for name, value in facts.items() if value]


def _rights(role: Definition) -> list[View]:
    tools = "the leader's" if role.tools is None else in_short(role.tools)
    tools += " (read-only)" * bool(role.read_only) + " (in a worktree)" * bool(role.worktree)
    return _facts(Tools=tools, Limits="\n".join(map(rules.in_words, role.rules)))


def role_page(role: Definition, notes: Sequence[str]) -> View:
    """`role` is as a worker would get it now."""
    model = " · ".join(filter(None, [role.model, role.thinking]))
    facts = [*_facts(For=purpose(role), File=role.source, Model=model), *_rights(role)]
    facts += _facts(Review=role.verify, Check=role.check)
    return [*facts, *(Styled((it, "warning")) for it in notes), "", Markdown(role.prompt or "")]


def _changes(item: Item | None) -> list[View]:
    if not (item and item.changes) or (item.owner and not item.parked):
        return []
    return ["", Styled((changes_in_short(item.changes).capitalize(), "bold")), *files_view(item.changes)]


def item_page(team: Team, item: Item) -> View:
    facts = _facts(
        State=item_state(item),
        Worker=name_of(item.owner or item.assignee or item.worker or ""),
        Needs=", ".join(team.board.items[id].subject for id in item.depends_on),
        Blocked=_obstacle(team, item),
        Resources=", ".join(item.resources),
        Review=item.verify,
        Check=item.check,
        Branch=item.tree.branch
        if item.tree and (item.owner or (item.changes and item.changes.waiting))
        else None,
        Note=item.note,
    )
    result: list[View] = ["", Styled(("Result", "bold")), Markdown(item.result)] if item.result else []
    return [*facts, "", Markdown(item.description), *result, *_changes(item)]


def _abridged(text: str) -> str:
    start, end = clipped(text[:-_END_SHOWN]), text[-_END_SHOWN:]
    return text if start + end == text else f"{start}\n{end}"


def worker_page(team: Team, worker: Worker, transcript: View, streaming: str) -> View:
    """The page follows its end, so what is true now comes last."""
    member, item = worker.member, team.work_of(worker)
    starter = None if member.boss == LEADER else member.boss
    view = [
        *_facts(Model=member.model or member.role.model),
        *_rights(member.role),
        *_facts(Started_by=starter),
    ]
    if item:
        task = item.description if item.delegated else f"{item.subject}\n{item.description}".strip()
        view += _facts(Check=item.check or member.role.check, Task=_abridged(task))
    view.append(transcript)
    if streaming:
        view += ["", Markdown(streaming)]
    if worker.reviewing or team.limit.queued(worker.handle):
        now = f"In review: {worker.activity}" if worker.reviewing else "It waits in the queue."
        view += ["", Styled((now, "muted"), wrap=False)]
    elif item and item.note and not worker.task:
        view += ["", Styled((clipped(f"{item.subject}: {item.note}"), "warning"))]
    view += _changes(item)
    if len(unread := worker.mail) > _LETTERS_SHOWN:
        view += ["", Styled((f"{len(unread) - _LETTERS_SHOWN} more unread", "dim"))]
    for it in unread[-_LETTERS_SHOWN:]:
        view.append(letter(it.sender or "its worker", it.text if it.sender else "a report", " (unread)"))
    return view
