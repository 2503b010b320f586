"""What keeps the detectors' memories bounded, and free of content."""

from collections.abc import Callable
from typing import TypeVar

from folkmoot.wire.content import Json, digest, encode

V = TypeVar("V")

MOST_KEYS = 4096
EVIDENCE = 10


def kept(memory: dict[str, V], key: str, new: Callable[[], V], most: int = MOST_KEYS) -> V:
    """The key's entry. A full memory drops the one that has gone longest unused."""
    entry = memory.pop(key) if key in memory else new()
    put(memory, key, entry, most)
    return entry


def put(memory: dict[str, V], key: str, entry: V, most: int = MOST_KEYS) -> None:
    memory[key] = entry
    if len(memory) > most:
        del memory[next(iter(memory))]


def note(evidence: list[V], piece: V, most: int = EVIDENCE) -> None:
    evidence.append(piece)
    del evidence[:-most]


def key(*names: str) -> str:
    """Names of agents, owners and skills hold no spaces."""
    return " ".join(names)


def keys_of(memory: dict[str, V], agent: str, skill: str) -> list[str]:
    """Among keys that begin with an agent and a skill. No skill means all."""
    start = key(agent, skill, "") if skill else key(agent, "")
    return [each for each in memory if f"{each} ".startswith(start)]


def fingerprint(value: Json) -> str:
    return digest(encode(value))[:8].hex()
