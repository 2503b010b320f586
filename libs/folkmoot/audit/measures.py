"""Measures of a task's graph. They describe it; only a replay shows what caused what."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from folkmoot.audit.graph import Graph, Said
from folkmoot.mechanisms.likeness import cosine, words
from folkmoot.mechanisms.spectrum import Spectrum, spectrum

_DECISIONS = ("inform", "failure", "refuse", "accept-proposal")
_RATIONALES = ("reason", "reasons", "reasoning", "rationale", "explanation", "why", "note")
_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Transparency:
    decisions: int
    transparent: int
    """Those with a recorded rationale, and all of their inputs in the record."""
    share: float | None


@dataclass(frozen=True, slots=True)
class Measures:
    influence: dict[str, float]
    """Descriptive, not causal: how much of what each agent said comes up in what was said next."""
    transparency: Transparency
    transparency_by_agent: dict[str, Transparency]
    information_flow: Spectrum


def measure(graph: Graph) -> Measures:
    judged = _judged(graph)
    return Measures(
        influence=_influence(graph),
        transparency=_transparency([each for one in judged.values() for each in one]),
        transparency_by_agent={agent: _transparency(each) for agent, each in judged.items()},
        information_flow=spectrum((said.sender, said.recipient) for said in graph.messages),
    )


def _influence(graph: Graph) -> dict[str, float]:
    """Over an agent's edges: the edge's share of all messages, times their mean likeness to the
    next message with any content that the recipient based on each."""
    messages = {said.id: said for said in graph.messages}
    words_in = cache(lambda id: words(messages[id].content))
    following: dict[str, str] = {}
    for said in (said for said in graph.messages if _has_substance(said)):
        for cause in said.causes:
            if cause in messages and messages[cause].recipient == said.sender:
                following.setdefault(cause, said.id)
    influence = dict.fromkeys((said.sender for said in graph.messages), 0.0)
    for heard, answer in following.items():
        if _has_substance(messages[heard]):
            influence[messages[heard].sender] += cosine(words_in(heard), words_in(answer))
    return {agent: round(total / len(messages), _DIGITS) for agent, total in influence.items()}


def _has_substance(said: Said) -> bool:
    return said.content is not None and said.act not in ("propose", "cancel")


def _judged(graph: Graph) -> dict[str, list[bool]]:
    """Whether each answer and award is transparent, by the agent that gave it."""
    readable = {said.id for said in graph.messages if not said.erased}
    prompted = {(call.agent, call.serves) for call in graph.calls if call.kind == "model"}
    by_rule = {said.sender for said in graph.messages if said.act == "accept-proposal"}
    by_rule |= {node.id for node in graph.nodes if node.kind == "service"}
    judged: dict[str, list[bool]] = {}
    for said in (said for said in graph.messages if said.act in _DECISIONS):
        reasoned = (
            said.sender in by_rule
            or (said.sender, said.conversation) in prompted
            or _gives_reason(said)
        )
        complete = readable.issuperset([said.id, *said.causes])
        judged.setdefault(said.sender, []).append(reasoned and complete)
    return judged


def _gives_reason(said: Said) -> bool:
    keys = _RATIONALES if said.act == "inform" else ("message",)
    return isinstance(said.content, dict) and any(said.content.get(key) for key in keys)


def _transparency(judged: list[bool]) -> Transparency:
    transparent = Counter(judged)[True]
    share = round(transparent / len(judged), _DIGITS) if judged else None
    return Transparency(len(judged), transparent, share)
