"""What a task used, and what each of its agents answered, by its signed record."""

from dataclasses import dataclass

from folkmoot.audit.history import History
from folkmoot.protocols.budget import MICROS
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import PLATFORM


@dataclass(frozen=True, slots=True)
class Usage:
    calls: float
    """To models."""
    read: float
    """Tokens of prompts, cached ones included."""
    decoded: float
    cached: float
    seconds: float
    """From the task's request to its answer."""
    cost: float


def usage_of(history: History) -> Usage:
    calls = [line.entry.call for job in history.jobs() for line in job.lines]
    asked = [call for call in calls if call.kind == "model"]
    began, ending = history.opening.envelope.sent_at, history.ending()
    return Usage(
        calls=len(asked),
        read=sum(call.input_tokens for call in asked),
        decoded=sum(call.output_tokens for call in asked),
        cached=sum(call.cached_tokens for call in asked),
        seconds=max(ending.envelope.sent_at - began, 0) / 1000 if ending else 0,
        cost=sum(call.micros for call in asked) / MICROS,
    )


def answers_of(history: History) -> dict[str, dict[tuple[str, str], Json]]:
    """Each agent's last answer, by step and skill."""
    said: dict[str, dict[tuple[str, str], Json]] = {}
    for message in history.messages_of(history.jobs()):
        envelope = message.envelope
        if envelope.reply and envelope.performative == INFORM and envelope.sender not in PLATFORM:
            said.setdefault(envelope.sender, {})[envelope.step, envelope.skill] = message.value
    return said
