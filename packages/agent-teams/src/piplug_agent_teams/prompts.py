"""What the leader, workers and reviewers read."""

from collections.abc import Sequence
from pathlib import Path

from piplug import counted
from piplug_agent_teams import rules
from piplug_agent_teams.board import Board, Item, label, name_of
from piplug_agent_teams.definitions import Context, Definition
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.roster import Member, Roster, Worker
from piplug_agent_teams.texts import call, clipped, listed, title_of
from piplug_agent_teams.tool_names import in_short

READ_ONLY = "Your role is read-only. Report what should change instead."
STRANGER = "Only the leader and its workers can do that, and you are neither."
REMINDER = "You ended without a result. Give it now, as your final answer."
LAST_TURN = "Your next reply is your last. Call no more tools, and report what is done and what is not."
AFTER_RATE_LIMIT = "The provider was busy. Go on."
SENT_BACK = "Your work did not pass."
GO_ON = "Go on."
NO_ANSWER = "No answer came. Use your own judgement, and say in your result what you assumed."
ON_ITS_WAY = "Its report reaches you as the next message."
NO_VERDICT = "End your reply with one line: `VERDICT: PASS` or `VERDICT: FAIL - reasons`."
NO_MORE = "No worker can start before the user's next message. Say what is done and what is not."
IN_WORKTREE = "Worktree: a copy of the files as they are now. Its changes reach yours when you apply them."
APPLIED = "Nothing is staged or committed, and its branch is deleted."
FOLLOWS = "Idle workers take them in turn: you need not assign."
LEAVE_IT = "The changes stay on their branch. Tell the user."
TASK_OPTIONS = 'Add a `prompt`, or leave them out here and give them to work(action="create").'
WORKERS_ACTIONS = 'You can list, claim, release and submit. Ask for the rest with agent_event(to="leader").'
LEADERS_ACTIONS = 'To give an item to a worker: work(action="assign", id="…", name="…").'
WAIT_OR_STOP = 'Call again after its report, or first agent(action="stop", name="{name}").'

# Each of these is given once, when it first applies.
WAITING = "Results arrive by themselves as messages. Do not poll or sleep: do other work, or end your turn."
TAKES_WORK = "Idle workers take free items by themselves once you end your turn. Assign only to choose who."
NOBODY_TAKES_WORK = 'Items begin once there is an idle worker to take them: agent(action="start", name="…").'
INTEGRATION = (
    "Several workers now edit the same folder. If their files could overlap, give later ones `resources` or "
    "`worktree`, and check the combined result."
)
REVIEWS = (
    "A review must name the exact candidate (a commit, a branch or files), which must not change meanwhile. "
    "Reviewers do not fix. Deliver only after blocking reviews are back, and brief a recheck on what changed."
)

RECOVERY = (
    "No idle worker takes a recovery-required item. If it is still wanted, message its worker or assign it."
)

_NAMES_IN_FOOTER = 8
_CONTEXTS: dict[Context, str] = {
    "skills": "the skills",
    "project-instructions": "the project's AGENTS.md files",
    "user-instructions": "the user's own AGENTS.md",
}


# For a worker


def role(member: Member) -> str:
    """Without the name, so that workers of one role share the provider's cache."""
    lines = [
        "You are a worker on a team, not its leader. Do only your own task. Your final answer is your "
        "result, and all that the leader sees. If you cannot do the task, call work with action submit and "
        "outcome failed. To ask something and wait for the answer, call agent_event with intent request.",
        "The conversation so far is the leader's: use it as background only." if member.fork else "",
        f"Ignore {left_out(member.role)} in the system prompt."
        if member.fork and member.role.without
        else "",
        "You can read, but not change anything." if member.role.read_only else "",
        f"Use only these tools: {in_short(member.role.tools)}." if member.fork and member.role.tools else "",
        rules.described(member.role.rules),
        member.role.prompt,
    ]
    return "\n\n".join(filter(None, lines))


def left_out(role: Definition) -> str:
    return " and ".join(_CONTEXTS[it] for it in role.without)


def greeting(member: Member) -> str:
    return f"You are {member.name}."


def _input(item: Item) -> str:
    changed = item.changes if item.changes and item.changes.state == "unapplied" else None
    files = f" (your folder has its changes: `git diff {changed.base} {changed.branch}`)" if changed else ""
    return f"Result of {label(item)}{files}:\n{clipped(item.result)}"


def brief(
    member: Member, item: Item, board: Board, place: Sequence[str], *, resumed: bool, instructed: bool
) -> str:
    """The messages that wait for the worker follow it. With `instructed`, one of them is an instruction."""
    if resumed and instructed and item.ending == "completed":
        return "\n\n".join(
            [
                greeting(member),
                *place,
                "You have reported the task above. Now do what this asks, and report on that.",
            ]
        )
    task = item.description if item.delegated else f"{item.subject}\n\n{item.description}".strip()
    inputs = [_input(board.items[id]) for id in item.depends_on]
    verify, check = item.verify or member.role.verify, item.check or member.role.check
    if item.ending == "completed":
        earlier = f"You have done this already, and reported:\n{clipped(item.result)}"
    elif item.ending and not item.transcript:  # it never got as far as a conversation
        earlier = ""
    else:
        earlier = (
            item.note
            and f"{'The last attempt ended' if item.ending else 'It is reopened, to do this'}: {item.note}"
        )
    lines = [
        greeting(member),
        *place,
        f"Change only: {', '.join(item.resources)}." if item.resources else "",
        f"Your work must pass the command: {check}" if check else "",
        f"A reviewer will verify: {verify}" if verify else "",
        *(
            [earlier, "Go on with the task above. First check what is already done."]
            if resumed
            else [*inputs, task, earlier]
        ),
    ]
    return "\n\n".join(filter(None, lines)).strip()


def worktree_notes(
    folder: Path, earlier: Changes | None, *, updated: bool, conflicts: Sequence[str]
) -> list[str]:
    notes = [
        f"Work only in {folder}, a git worktree of your own. Your edits are committed for you. "
        "Its HEAD holds the user's uncommitted files, so make no branch and push nothing."
    ]
    if earlier and earlier.state in ("applied", "discarded"):
        notes.append(
            f"Your earlier changes were {earlier.state}, and the folder has the project as it is now."
        )
    elif updated:
        notes.append(
            "The project has changed since, and your folder has those changes too. Read before you edit."
        )
    if conflicts:
        notes.append(
            f"They conflict with yours in {listed(conflicts)}. Between conflict markers the project's side "
            "comes first, then yours. Edit the files to keep what both meant, and remove the markers."
        )
    return notes


def lacking(paths: Sequence[str]) -> str:
    return (
        f"The worktree lacks {listed(paths, 8)}, which git ignores. The user can list what it needs in "
        ".worktreeinclude, or set the command agent-teams.setup."
    )


def review(item: Item, verify: str, candidate: str, result: str, earlier: str) -> str:
    lines = [
        f"Review this candidate: {candidate}.",
        f"The task was:\n{item.description or item.subject}",
        f"Its worker says:\n{result}",
        f"This is a recheck. The last submission failed:\n{earlier}" if earlier else "",
        f"Verify: {verify}",
        NO_VERDICT,
    ]
    return "\n\n".join(filter(None, lines))


def revision(fault: str) -> str:
    return f"{SENT_BACK} {fault}\n\nFix it, and give your whole result again. You have one more try."


def unread(worker: Worker) -> str:
    count = len(worker.mail)
    return f"{worker.name} has {count} unread message(s), which it gets when it next runs." if count else ""


def superseded(item: Item) -> str:
    return f"Your work is superseded {item.note}. Leave the files in order, then submit with outcome failed."


def claimable(items: Sequence[Item]) -> str:
    lines = "\n".join(f"- {it.id}: {it.subject}" for it in items)
    claim = call("work", action="claim", id=items[0].id if len(items) == 1 else "…")
    return (
        f"Free on the board:\n{lines}\n"
        f"If one suits your role, call {claim} before you do any of it: you then get the whole task. "
        "If none does, say so."
    )


# For the leader


def line_of(item: Item, board: Board) -> str:
    facts = [
        item.status,
        item.owner and f"held by {name_of(item.owner)}",
        item.assignee and f"assigned to {name_of(item.assignee)}",
        item.worker and item.state == "completed" and f"by {name_of(item.worker)}",
        item.changes and item.changes.waiting and not item.owner and "changes not applied",
        item.depends_on and f"depends on {', '.join(label(board.items[it]) for it in item.depends_on)}",
        item.resources and f"resources {', '.join(item.resources)}",
        board.obstacle(item) if item.state == "pending" else None,
        "" if item.owner and not item.parked else title_of(item.note),
    ]
    return f"{item.id}: {item.subject} [{'; '.join(fact for fact in facts if fact)}]"


def notice(it: Notice) -> str:
    if it.status == "message":
        return f"Message from {it.worker}:\n{it.result}\n{it.advice}".strip()
    if it.status == "question":
        answer = call("agent_event", to=it.worker, message="…")
        return f"Question from {it.worker}. Answer it with {answer}.\n{it.result}"
    lines = [
        f"{it.worker}: {it.status}{f' ({it.work})' if it.work else ''}. {it.reason}".strip(),
        it.user_said and f"The user had written to it: {it.user_said}",
        it.advice,
        changes(it.changes, it.worker) if it.changes and it.status != "elsewhere" else "",
    ]
    if it.result and it.status != "completed":
        lines.append("Its last words:")
    elif it.result and any(lines[1:]):
        lines.append("Its result:")
    return "\n".join(filter(None, [*lines, it.result]))


def changes(it: Changes, name: str) -> str:
    choices = f"{call('agent', action='apply', name=name)} merges them into your files; discard drops them."
    if it.conflicts:
        choices = f"They conflict with your files in {listed(it.conflicts)}. {send_back(name, it.branch)}"
    if it.state == "unsaved":
        place = (
            f"in {it.folder} (branch {it.branch}), uncommitted, because {it.why_kept}"
            if it.folder
            else f"safe in its worktree (branch {it.branch})."
        )
        return f"Its edits so far are {place} {choices}"
    if it.state != "unapplied":
        said = "It changed no file." if it.state == "none" else f"Its changes are {it.state}."
        return f"{said} {kept(it)}".strip()
    files = [
        f"  {file.path} {'binary' if file.added is None else f'+{file.added} -{file.removed}'}"
        for file in it.files
    ]
    lines = [
        f"It changed {counted(it.count, 'file')}, not yet applied (see `git diff {it.base} {it.branch}`):",
        *files,
        f"  and {it.count - len(files):,} more" if it.count > len(files) else "",
        choices,
        kept(it),
    ]
    return "\n".join(filter(None, lines))


def kept(it: Changes) -> str:
    return f"The folder {it.folder} is kept: {it.why_kept}" if it.folder else ""


def send_back(worker: str | None, branch: str) -> str:
    if worker is None:
        return f"Its worker is not in this session. Read `git log -p {branch}`, edit by hand, and discard it."
    message = call("agent_event", to=worker, message="Resolve the conflicts.")
    return f"To send them back: {message}. It is shown the conflicts. Apply again after its report."


def next_step(member: Member, item: Item | None) -> str:
    """What the leader can do about work that has ended without success."""
    if item and item.cancelled:
        return "Do not start that work again unless the user asks for it."
    if item is None or item.nested or not item.unfinished:
        return ""
    go_on = call("agent_event", to=member.name, message="…")
    if item.ending == "request limit":
        return NO_MORE
    if item.ending == "elsewhere":
        return f"Leave it to that session. If the user wants it here once it has ended there: {go_on}."
    if item.parked:
        stop = call("agent", action="stop", name=member.name)
        return f"To let it try again: {go_on}. To give the work up: {stop}."
    if item.ending == "released":
        return f"To give the work to a worker: {call('work', action='assign', id=item.id, name='…')}."
    return f"To make it go on where it was: {call('agent_event', to=member.name, message=GO_ON)}."


def declined(item: Item) -> str:
    assign = call("work", action="assign", id=item.id, name="…")
    return f"Every idle worker has declined it, so it does not begin until you call {assign}."


def outlook(roster: Roster, board: Board, notices: Sequence[Notice]) -> str:
    """What is still to come after these reports, so that the leader need not look it up."""
    planned = [it for it in board.items.values() if not it.delegated and it.state != "superseded"]
    about_board = {it.id for it in planned} & {it.work for it in notices}
    waiting = [it for it in board.items.values() if it.state == "pending" and not (it.recovery or it.nested)]
    lines = [_still_working(roster)]
    if waiting and any(it.work for it in notices):
        shown = waiting[:_NAMES_IN_FOOTER]
        names = [f"{label(it)} ({why})" if (why := board.obstacle(it)) else label(it) for it in shown]
        more = f" and {len(waiting) - len(names):,} more" if len(waiting) > len(names) else ""
        lines.append(f"Not begun: {', '.join(names)}{more}.")
        if any(not it.assignee for it in waiting):
            lines.append(FOLLOWS if roster.residents() else NOBODY_TAKES_WORK)
    elif about_board and not any(it.unfinished for it in planned):
        lines.append("Every item that you planned is done. Idle workers cost nothing, and need no stopping.")
    return " ".join(filter(None, lines))


def _still_working(roster: Roster) -> str:
    busy = [it for it in roster.busy() if it.attempting and not it.boss]
    text = f"Still working: {listed([it.name for it in busy], _NAMES_IN_FOOTER)}." if busy else ""
    if any(it.reviewing or it.member.role.name == "reviewer" for it in busy):
        text += " A review is still out: do not deliver what it could block."
    return text
