"""2,000 memories, prompts that should each bring one of them, and prompts that should bring none.

A model wrote and labelled all of it, before the search was tuned. 110 memories are written out. The others
describe 63 services in the same 30 sentences, so each has many near neighbours. Every second prompt is held
out: its failures are not looked at while tuning.
"""

import random
from dataclasses import dataclass
from pathlib import Path

_SERVICES = """ledger billing catalog gateway notifier scheduler inventory shipping returns reviews loyalty
coupons fraud identity profile wishlist recommender geocoder warehouse dispatch payroll audit archive importer
exporter crawler indexer transcoder chat helpdesk survey referral affiliate subscription quota metering
forecast pricing tracking customs courier pickup kiosk voucher giftcard marketplace vendor onboarding consent
moderation newsletter calendar booking waitlist ticketing procurement treasury payout dispute escrow
insurance warranty repairs"""
_FACTS = [
    ("The {s} service listens on port {n}.", "which port is {s} on?"),
    ("The {s} service is owned by the {team} team.", "who owns {s}?"),
    ("Requests from {s} time out after {k} seconds.", "how long is the request timeout in {s}?"),
    ("{s} retries failed calls {k} times, with backoff.", "does {s} retry when a call fails?"),
    ("Logs of {s} are kept for {k} days in Loki.", "find last week's logs for {s}"),
    ("Deploy {s} with make deploy-{s}, after the smoke tests pass.", "deploy {s} please"),
    ("The tests of {s} need a local {db} running.", "run the {s} tests"),
    ("{s} keeps its data in {db}, in the schema {s}_v{k}.", "where does {s} keep its data?"),
    ("Alerts for {s} page the {team} rotation.", "who gets paged for an alert on {s}?"),
    ("{s} is rate limited to {n} requests a minute.", "are we hitting the rate limit of {s}?"),
    ("{s} caches responses for {k} minutes.", "{s} returns a stale cached response"),
    ("The health check of {s} is at /internal/health{k}.", "check the health of {s}"),
    ("{s} runs {k} replicas in production.", "scale up the {s} replicas"),
    ("The configuration of {s} is in services/{s}/config.toml.", "change the {s} configuration"),
    ("{s} is written in {language}.", "what language is {s} written in?"),
    ("The Grafana dashboard for {s} is number {n}.", "open the dashboard of {s}"),
    ("{s} publishes events to the topic {s}.events.v{k}.", "subscribe to the events that {s} publishes"),
    ("The connection pool of {s} has {k} connections.", "{s} ran out of connections"),
    ("Roll back {s} by redeploying the previous image tag.", "roll {s} back"),
    ("The latency target of {s} is {n} ms at p99.", "is {s} within its latency target?"),
    ("{s} depends on {other}, which must start first.", ""),
    ("The runbook for {s} is in the wiki under Operations/{s}.", ""),
    ("{s} processes its queue in batches of {n}.", ""),
    ("Version {k} of the {s} API is deprecated, and will be removed next year.", ""),
    ("{s} needs {k} GB of memory during the nightly job.", ""),
    ("Changes to {s} need a review from the {team} team.", ""),
    ("{s} reads its credentials from Vault at start-up.", ""),
    ("The maintenance window of {s} is on Sunday at {k}:00.", ""),
    ("Debug {s} locally by setting LOG_LEVEL=debug and attaching to the process.", ""),
    ("{s} rejects payloads larger than {k} MB.", ""),
]


@dataclass(frozen=True)
class Part:
    questions: list[tuple[str, str]]
    """Each is a memory's text, and a prompt that should bring it."""
    unrelated: list[str]


def _rows(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def load() -> tuple[list[str], dict[str, Part]]:
    """The memories' texts, and the parts "tuning" and "held out"."""
    chance, services = random.Random(1), _SERVICES.split()
    questions = [(row.partition(" | ")[0], row.partition(" | ")[2]) for row in _rows("questions.txt")]
    memories = [text for text, _ in questions]
    for fact, question in _FACTS:
        asked = chance.choice(services)
        for service in services:
            text = fact.format(
                s=service,
                n=chance.randrange(1_000, 9_999),
                k=chance.randrange(2, 20),
                team=chance.choice(["platform", "growth", "payments", "logistics", "trust"]),
                db=chance.choice(["Postgres", "Redis", "MongoDB", "MySQL"]),
                language=chance.choice(["Go", "Python", "Rust", "TypeScript", "Kotlin"]),
                other=chance.choice(services),
            )
            memories.append(text)
            if question and service == asked:
                questions.append((text, question.format(s=service)))
    chance.shuffle(memories)
    unrelated = _rows("unrelated.txt")
    names = "tuning", "held out"
    return memories, {name: Part(questions[at::2], unrelated[at::2]) for at, name in enumerate(names)}
