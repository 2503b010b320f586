"""How far several answers agree, counted in owners."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

_PLACES = 32


@dataclass(frozen=True, slots=True)
class Voice:
    position: bytes
    owner: str = ""
    """Empty if it speaks for nobody but itself."""


@dataclass(frozen=True, slots=True)
class Camp:
    """Those who hold one position."""

    members: tuple[int, ...]
    """By their place among the voices."""
    votes: int
    share: Fraction
    """Of all that was said, with each voter's one part divided among its voices."""


def camps(voices: Sequence[Voice]) -> list[Camp]:
    """The strongest first. Where several owners speak, each has one vote, for what most of its
    voices hold; otherwise each voice has one. A tie goes to what was said first."""
    several = len({voice.owner for voice in voices}) > 1
    voters: dict[str | int, Counter[bytes]] = {}
    members: dict[bytes, list[int]] = {}
    for n, voice in enumerate(voices):
        voter = voice.owner if several and voice.owner else n
        voters.setdefault(voter, Counter())[voice.position] += 1
        members.setdefault(voice.position, []).append(n)
    votes = Counter(held.most_common(1)[0][0] for held in voters.values())

    def share(position: bytes) -> Fraction:
        parts = (Fraction(held[position], held.total()) for held in voters.values())
        return sum(parts, Fraction()) / len(voters)

    found = [Camp(tuple(each), votes[held], share(held)) for held, each in members.items()]
    return sorted(found, key=lambda camp: -camp.votes)


def entropy(shares: Sequence[Fraction]) -> float:
    """In bits, to three places. It is worked in integers, so every machine gets the same."""
    return float(round(sum((share * _log2(1 / share) for share in shares), Fraction()), 3))


def _log2(value: Fraction) -> Fraction:
    """Of a value of 1 or more. Each squaring gives the next binary place."""
    bits = int(value).bit_length() - 1
    one = 1 << 2 * _PLACES
    rest = int(value * one) >> bits
    for _ in range(_PLACES):
        rest = rest * rest // one
        place = rest >= 2 * one
        bits, rest = 2 * bits + place, rest >> place
    return Fraction(bits, 1 << _PLACES)
