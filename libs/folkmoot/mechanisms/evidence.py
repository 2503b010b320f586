"""What an argument cites, and whether any of it is new. Only sums are checked for truth."""

import operator
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise

from folkmoot.mechanisms.positions import NUMERAL, texts
from folkmoot.wire.content import Json, as_text

_MOST_CITED, _LONGEST = 32, 1000
_LABELLED = re.compile(r"\b(?:evidence|source)s?\**:\**\s{0,4}(.+)", re.IGNORECASE)
_LINK = re.compile(r"https?://[^\s<>\")\]]+")
_SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_SPELLINGS = str.maketrans("x\u00d7\u00f7\u2212", "**/-")
_SIGN = r"[-+*/x\u00d7\u00f7\u2212]"
_SUM = re.compile(
    rf"(?<![0-9.,])({NUMERAL}) ?({_SIGN}) ?({NUMERAL}) ?= ?(-?{NUMERAL})(?! ?{_SIGN} ?[0-9])"
)
_CHAINED = re.compile(rf"[0-9)] ?{_SIGN} ?$")
_APPEAL = re.compile(
    r"\b(?:majority|consensus|everyone|everybody|(?:the|all|both) (?:others|peers)"
    r"|(?:other|most) (?:agents|debaters|views)|you(?: are|'re) (?:right|correct))\b",
    re.IGNORECASE,
)
_WORD = re.compile(rf"\w+|(?<=[0-9]) ?{_SIGN}")
_EMPTY = frozenset(
    "a an and answer as be because certain clearly correct definitely i indeed is it n no none "  # noqa: SIM905
    "obviously of right s so sure that the this was".split()
)


def cited(answer: Json) -> list[str]:
    """A map's `evidence`; or else the lines marked `Evidence:` or `Source:`, links and sums."""
    if isinstance(answer, dict) and "evidence" in answer:
        return listed(answer["evidence"])
    return listed([each for text in texts(answer) for each in _found(text)])


def listed(evidence: Json) -> list[str]:
    """Evidence that was given as such: one piece, or a list."""
    pieces = (evidence if isinstance(evidence, list) else [evidence])[:_MOST_CITED]
    worded = (as_text(each) for each in pieces if each)
    return list(dict.fromkeys(each[:_LONGEST] for each in worded))


def fresh(evidence: Iterable[str], earlier: Iterable[Json], position: Json) -> list[str]:
    """The pieces that the speaker had not given before, and that are no wrong sum, no appeal to
    what others think, and more than the position over again."""
    before = f" {' '.join(_words(list(earlier)))} "
    bare = _EMPTY.union(_words(position))
    return [
        piece
        for piece in evidence
        if not bare.issuperset(words := _words(piece))
        and f" {' '.join(words)} " not in before
        and not _APPEAL.search(piece)
        and all(map(_adds_up, _sums(piece)))
    ]


def is_hearsay(piece: str, argument: Json, its_evidence: Iterable[str]) -> bool:
    """Whether a piece is, nearly word for word, what a peer asserted and gave no evidence for."""
    pairs = set(pairwise(_words(piece)))
    asserted = set(pairwise(_words(argument))) - set(pairwise(_words(list(its_evidence))))
    return 4 * len(pairs & asserted) > 3 * len(pairs)


def _found(text: str) -> Iterator[str]:
    yield from _LABELLED.findall(text)
    rest = _LABELLED.sub("", text)
    yield from _LINK.findall(rest)
    yield from (each[0] for each in _sums(rest))


def _sums(text: str) -> Iterator[re.Match[str]]:
    """Those of two terms. The end of a longer one would look wrong, so it is left alone."""
    for found in _SUM.finditer(text):
        if not _CHAINED.search(text[max(0, found.start() - 4) : found.start()]):
            yield found


def _adds_up(found: re.Match[str]) -> bool:
    """To the number of places that its result has."""
    left, right, result = (Fraction(found[n].replace(",", "")) for n in (1, 3, 4))
    sign, places = found[2].translate(_SPELLINGS), len(found[4].partition(".")[2])
    if sign == "/" and not right:
        return False
    error = abs(_SIGNS[sign](left, right) - result)
    return bool(error <= (Fraction(1, 2 * 10**places) if places else 0))


def _words(value: Json) -> list[str]:
    return [word.strip() for text in texts(value) for word in _WORD.findall(text.casefold())]
