"""What the leader, workers and reviewers read."""

from collections.abc import Sequence
from pathlib import Path

from piplug import one_line
from piplug_agent_teams.board import Board, Item
from piplug_agent_teams.roster import Member, Worker

READ_ONLY = "Your role is read-only. Report what should change instead."
STRANGER = "Only the leader and its workers can do that, and you are neither."
REMINDER = "You ended without a result. Give it now, as your final answer."
LAST_TURN = "Your next reply is your last. Call no more tools, and report what is done and what is not."
NO_ANSWER = "No answer came. Use your own judgement, and say in your result what you assumed."
ON_ITS_WAY = "Its report reaches you as the next message."
NO_VERDICT = "End your reply with one line: `VERDICT: PASS` or `VERDICT: FAIL - reasons`."
NO_TOOLS = "Its definition lists no tools, so it can only use the board and send messages."
PARKED = "It stays with this worker until you release it. Then assign it again, or supersede it."

# Each of these is given once, when it first applies.
WAITING = "Results arrive by themselves as messages. Do not poll or sleep: do other work, or end your turn."
INTEGRATION = (
    "Several workers now make changes. Give them separate resources or worktrees, and have one owner "
    "verify the integrated result."
)
REVIEWS = (
    "A review must name the exact candidate (a commit, a branch or files), which must not change meanwhile. "
    "Reviewers do not fix. Deliver only after blocking reviews are back, and brief a recheck on what changed."
)

_RESULT_LINES = 40
_RESULT_BYTES = 4_000


def clipped(text: str) -> str:
    start = text.encode(errors="replace")[:_RESULT_BYTES].decode(errors="ignore")
    start = "\n".join(start.split("\n")[:_RESULT_LINES])
    return text if len(start) == len(text) else f"{start}\n[…]"


def title_of(text: str) -> str:
    line = one_line(text[:400].strip().partition("\n")[0])
    return line if len(line) <= 80 else f"{line[:79]}…"


def role(member: Member) -> str:
    """Without the name, so that workers of one role share the provider's cache."""
    lines = [
        "You are a worker on a team, not its leader. Do only your own task. Your final answer is your "
        "result, and all that the leader sees. If you cannot do the task, call work with action submit and "
        "outcome failed. To ask something and wait for the answer, call agent_event with intent request.",
        "The conversation so far is the leader's: use it as background only." if member.fork else "",
        "You can read, but not change anything." if member.role.read_only else "",
        f"Use only these tools: {', '.join(member.role.tools)}." if member.fork and member.role.tools else "",
        member.role.prompt,
    ]
    return "\n\n".join(filter(None, lines))


def greeting(member: Member) -> str:
    return f"You are {member.name}."


def brief(member: Member, item: Item, board: Board, folder: Path | None, *, resumed: bool) -> str:
    task = item.description if item.id.startswith("work:") else f"{item.subject}\n\n{item.description}"
    inputs = [f"Result of {id}:\n{clipped(board.items[id].result)}" for id in item.depends_on]
    verify, check = item.verify or member.role.verify, item.check or member.role.check
    lines = [
        greeting(member),
        f"Work only in {folder}, a git worktree of your own. Your edits are committed for you."
        if folder
        else "",
        f"Change only: {', '.join(item.resources)}." if item.resources else "",
        f"Your work must pass the command: {check}" if check else "",
        f"A reviewer will verify: {verify}" if verify else "",
        f"An earlier attempt ended: {item.note}" if item.note else "",
        *(["Go on with the task above. First check what is already done."] if resumed else [*inputs, task]),
    ]
    return "\n\n".join(filter(None, lines)).strip()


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
    return (
        f"Your work did not pass. {fault}\n\nFix it, and give your whole result again. You have one more try."
    )


def retry(member: Member) -> str:
    which = "" if member.stopped else "; this one will do"
    return f"To retry from its transcript, assign that id to an idle worker{which}."


def unread(worker: Worker) -> str:
    count = len(worker.mail)
    return f"{worker.name} has {count} unread message(s), which it gets when it next runs." if count else ""


def superseded(item: Item) -> str:
    return f"Your work is superseded {item.note}. Leave the files in order, then submit with outcome failed."


def claimable(items: Sequence[Item]) -> str:
    listed = "\n".join(f"- {it.id}: {it.subject}" for it in items)
    return f"If one of these suits your role, take it with work, action claim.\n{listed}"


def line_of(item: Item, board: Board) -> str:
    obstacle = board.obstacle(item) if item.state == "pending" else None
    facts = [
        item.status,
        item.owner and f"held by {item.owner}",
        item.depends_on and f"depends on {', '.join(item.depends_on)}",
        item.resources and f"resources {', '.join(item.resources)}",
        obstacle,
        title_of(item.note),
    ]
    return f"{item.id}: {item.subject} [{'; '.join(fact for fact in facts if fact)}]"
