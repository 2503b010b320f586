"""Names on the bus. Subjects only route: nothing is believed unless it is signed."""

import re

from folkmoot.wire.content import token

COORDINATOR = "coordinator"
NEGOTIATOR = "negotiator"
MONITOR = "monitor"
AUDITOR = "auditor"
GATEWAY = "gateway"
MEMORY = "memory"
REGISTRAR = "registrar"
OPERATOR = "operator"
"""The person at the command line, and `connect()`."""

CALLERS = (OPERATOR, GATEWAY)
"""Who may start a task."""
STEERERS = (*CALLERS, MONITOR)
"""Who may pause, resume or cancel one."""
PLATFORM = (COORDINATOR, NEGOTIATOR, MONITOR, AUDITOR, REGISTRAR, MEMORY, *CALLERS)
PLATFORM_OWNER = "folkmoot"
PEOPLE = "people"
"""The owner of those who approve. They sign their answers, and keep no journals."""
STRANGERS = "strangers"
"""The one owner of all who came by open enrolment, and whom no team has vouched for."""

NAME = re.compile(r"[a-z][a-z0-9_-]{0,62}")
"""Agents and owners. One letter case only, as these names are also folders."""

MESSAGES = "MESSAGES"
TIMERS = "TIMERS"
TASKS = "TASKS"
SPANS = "SPANS"
ROSTER = "ROSTER"
EVENTS = "EVENTS"
"""Events from outside until they are acted on, and then a receipt for each."""
KEPT = "KEPT"
"""Events that led to nothing, until they are driven again."""
SIGNALS = "SIGNALS"
"""Events that wake tasks, and the waits for them."""
ENDINGS = "ENDINGS"
"""The ids of each outside caller's tasks, in the order that they ended."""
OUTBOX = "OUTBOX"
"""Events on their way to a destination. The consumer of MESSAGES that fills it is named alike."""
FACTS = "FACTS"
"""Every change to memory, in a project that has one. Nothing trims it."""
WATCH = "WATCH"
"""What the monitor's detectors remember, and its open alerts, as last saved."""
WAITING, FAILED = "waiting", "failed"
INTAKE = "INTAKE"
"""In each outside caller's own account: what it has published, until the gateway takes it."""

ROOT = "fm.v1"
ROSTER_SUBJECT = f"{ROOT}.roster"
REGISTER_SUBJECT = f"{ROOT}.register"
WATCH_SUBJECT = f"{ROOT}.watch"


def journal_stream(agent: str) -> str:
    return f"JOURNAL_{agent}"


def message(recipient: str, carrier: str) -> str:
    """`carrier` is the login that publishes, which the server enforces."""
    return f"{ROOT}.msg.{recipient}.{carrier}"


def carrier(subject: str) -> str:
    return subject.rpartition(".")[2]


def certificate(hex_id: str) -> str:
    return f"{ROOT}.cert.{hex_id}"


def certificate_copy(hex_id: str) -> str:
    """Beside the roster, where everyone may ask a cluster's leader for it."""
    return f"{ROOT}.certified.{hex_id}"


def revocation(hex_key: str) -> str:
    """It stands among the certificates, which everyone may read and nothing trims."""
    return certificate(f"revoked-{hex_key}")


def feedback(task_id: str | None) -> str:
    """In the message stream, where nothing but erasure removes it."""
    return f"{ROOT}.feedback.{'*' if task_id is None else token(task_id)}"


def petition(asker: str) -> str:
    return f"{ROOT}.petition.{asker}"


def journal(agent: str, key: str) -> str:
    return f"{ROOT}.journal.{agent}.{key}"


def timer(agent: str) -> str:
    return f"{ROOT}.timer.{agent}"


def task(task_id: str) -> str:
    """An outside caller's ids begin with its name, by which they can be listed."""
    caller, colon, _ = task_id.partition(":")
    return f"{ROOT}.task.{caller if colon and NAME.fullmatch(caller) else '_'}.{token(task_id)}"


def tasks_of(caller: str) -> str:
    return f"{ROOT}.task.{caller}.*"


ANY_TASK = tasks_of("*")


def event(key: str) -> str:
    return f"{ROOT}.event.{key}"


def kept(key: str) -> str:
    return f"{ROOT}.kept.{key}"


def signal(key: str, cause: str) -> str:
    return f"{ROOT}.signal.{key}.{cause}"


def wait(key: str, question: str) -> str:
    return f"{ROOT}.wait.{key}.{question}"


def ending(caller: str) -> str:
    return f"{ROOT}.ending.{caller}"


def parcel(state: str, destination: str, key: str = "*.*") -> str:
    return f"{ROOT}.outbox.{state}.{destination}.{key}"


def facts(task_id: str, shelf: str | None) -> str:
    return f"{ROOT}.facts.{token(task_id)}.{'*' if shelf is None else token(shelf)}"


def summaries(shelf_token: str) -> str:
    return f"{ROOT}.facts.summaries.{shelf_token}"


WITHDRAWALS = f"{ROOT}.facts.withdrawn.all"
ANY_FACTS = f"{ROOT}.facts.*.*"


def intake(caller: str) -> str:
    return f"{ROOT}.in.{caller}"


def intake_request(caller: str) -> str:
    return f"{ROOT}.request.{caller}"


def outlet(caller: str, destination: str) -> str:
    return f"{ROOT}.out.{caller}.{destination}"


def manifest_wanted(request: str) -> str:
    return f"{ROOT}.manifest.wanted.{request}"


def manifest(request: str) -> str:
    return f"{ROOT}.manifest.signed.{request}"


def spans(agent: str) -> str:
    return f"{ROOT}.spans.{agent}"


def progress(agent: str, task_id: str | None) -> str:
    return f"{ROOT}.progress.{agent}.{'*' if task_id is None else token(task_id)}"


def heartbeat(agent: str) -> str:
    return f"{ROOT}.beat.{agent}"
