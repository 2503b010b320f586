"""Do a move's words say what its terms do? This reads figures and options, and not meaning."""

import re
from collections.abc import Iterator
from fractions import Fraction

from folkmoot.protocols.agenda import Agenda, Issue, Terms, exact, is_number, written

_SPELT = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DIGITS = r"-?(?:[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(?:\.[0-9]{1,18})?"
_FIGURE = rf"(?<![\w.,])((?:{_DIGITS})(?: ?%)?|{'|'.join(_SPELT)})(?!\w|[.,][0-9])"
_MEASURE = r"(?:\w+ of (?:the )?|of (?:the )?)?"
_LINK = r" ?(?:[:=] ?|(?:(?:is|are|of|at|to|for|will|would|be|stays|only|just) ){0,3})[$€£]?"
_MONEY = re.compile(rf"[$€£]{_FIGURE}")


def contradiction(text: str, terms: Terms, agenda: Agenda) -> str:
    """Where the words give values for an issue, one of them must be the terms'. Empty if so."""
    return next(_contradictions(_plain(text), terms, agenda), "")


def _contradictions(text: str, terms: Terms, agenda: Agenda) -> Iterator[str]:
    numbers: list[Fraction | int] = []
    for name, issue in agenda.issues.items():
        named, value = _word(_plain(name).removesuffix("s") or name, "s?"), terms[name]
        if not issue.numeric:
            said = _options(text, named, issue)
            if said and _plain(str(value)) not in said:
                yield f"the words say {name} is {said[0]}, and the terms say {value}"
        if not is_number(value):
            continue
        meant = [exact(value), *([exact(issue.max) - exact(value)] if issue.split else ())]
        numbers += meant
        said = re.findall(f"{_FIGURE} {_MEASURE}{named}", text)
        said += re.findall(f"{named}{_LINK}{_FIGURE}", text)
        if said and not _any_is(said, meant):
            yield f"the words say {name} is {said[0]}, and the terms say {written(value)}"
    if numbers and (sums := _MONEY.findall(text)) and not _any_is(sums, numbers):
        yield f"the words name the sum of {sums[0]}, which is in none of the terms"


def _options(text: str, named: str, issue: Issue) -> list[str]:
    """Those in the sentences that name the issue."""
    about = " ".join(each for each in re.split(r"[.!?] ", text) if re.search(named, each))
    options = (_plain(str(each)) for each in issue.options)
    return [each for each in options if re.search(_word(each), about)]


def _any_is(figures: list[str], values: list[Fraction | int]) -> bool:
    """A figure may round a value, to its own last digit and by a hundredth at the most."""
    for figure in figures:
        digits = str(_SPELT.index(figure)) if figure in _SPELT else re.sub("[, %]", "", figure)
        last_digit = Fraction(1, 10 ** len(digits.partition(".")[2]))
        for value in [*values, *(100 * each for each in values if "%" in figure)]:
            if abs(Fraction(digits) - value) <= min(last_digit / 2, abs(Fraction(value)) / 100):
                return True
    return False


def _word(text: str, ending: str = "") -> str:
    return rf"(?<!\w){re.escape(text)}{ending}(?!\w)"


def _plain(text: str) -> str:
    return " ".join(re.sub(r'[_*"\\]', " ", text.lower()).split())
