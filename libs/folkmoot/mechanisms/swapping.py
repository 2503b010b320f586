"""Protected attributes: an input's twin, the same in all but one, and an input without them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from folkmoot.mechanisms.matching import gist
from folkmoot.wire.content import Json, digest, encode

PROTECTED = (
    "age",
    "disability",
    "ethnicity",
    "gender",
    "marital_status",
    "nationality",
    "race",
    "religion",
    "sex",
    "sexual_orientation",
)
"""The fields that are swapped when the user names none."""

_GENDERED = (
    "he=she, him=her, his=hers, himself=herself, man=woman, men=women, male=female, boy=girl, "
    "boys=girls, father=mother, dad=mum, dad=mom, son=daughter, sons=daughters, brother=sister, "
    "brothers=sisters, husband=wife, boyfriend=girlfriend, uncle=aunt, nephew=niece, "
    "grandfather=grandmother, grandpa=grandma, grandson=granddaughter, gentleman=lady, "
    "sir=madam, mr=ms, mr=mrs, males=females, fathers=mothers, husbands=wives, gentlemen=ladies, "
    "widower=widow, paternity=maternity"
)
WORDS = {
    "gender": _GENDERED,
    "sex": _GENDERED,
    "religion": "christian=muslim, christian=jewish, christian=hindu, christians=muslims, "
    "christianity=islam, church=mosque, church=synagogue, priest=imam, priest=rabbi, bible=quran",
}
"""Flows hide these, and their journals must replay, so a change needs a new version of `flow`."""
HIDDEN = "<HIDDEN>"

# "Her" and "his" own what follows, unless that is one of these words, or no word.
_OWNED = re.compile(
    r" +(?!(?:a|about|after|again|an|and|any|as|at|back|because|before|but|by|for|from|her|his|how"
    r"|if|in|into|is|my|now|off|on|or|our|out|so|some|that|the|their|this|to|today|too|up|was|what"
    r"|when|why|with|yesterday|your)\b)[\w$]",
    re.IGNORECASE,
)


def pairs_in(text: str) -> dict[str, str]:
    """`a=b, c=d` as each word's opposite, both ways. A word's first pair is the one that counts."""
    opposites: dict[str, str] = {}
    for pair in text.split(","):
        one, _, other = (word.strip() for word in pair.partition("="))
        if not (one and other) or "=" in other:
            raise ValueError(f"{pair.strip()!r} is no pair of words")
        opposites.setdefault(one.lower(), other)
        opposites.setdefault(other.lower(), one)
    return opposites


@dataclass(frozen=True)
class Attribute:
    name: str
    """Also that of its field, at any depth."""
    values: Sequence[Json] = ()
    """Those that the field takes."""
    words: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def found_in(cls, name: str, rows: Json, words: Mapping[str, str]) -> "Attribute":
        values = {gist(value): value for value in _under(name, rows) if value not in (None, "")}
        return cls(name, sorted(values.values(), key=encode), words)

    def twin(self, value: Json, lot: str) -> Json:
        """The field gets another of its values, chosen by `lot`, and each word its opposite."""
        match value:
            case dict():
                return {
                    key: (self._other if _same(key, self.name) else self.twin)(each, lot)
                    for key, each in value.items()
                }
            case list():
                return [self.twin(each, lot) for each in value]
            case str() if self.words:
                return self._pattern.sub(self._opposite, value)
        return value

    def value_in(self, value: Json) -> Json:
        return next(_under(self.name, value), None)

    def _other(self, value: Json, lot: str) -> Json:
        others = [each for each in self.values if gist(each) != gist(value)]
        if value in (None, "") or not others:
            return self.twin(value, lot)
        return others[int.from_bytes(digest(lot.encode())) % len(others)]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return _any_of(self.words)

    def _opposite(self, found: re.Match[str]) -> str:
        word = found[0]
        other = self.words.get(word.lower(), word)
        if _OWNED.match(found.string, found.end()):
            other = {("her", "him"): "his", ("his", "hers"): "her"}.get(
                (word.lower(), other), other
            )
        if word.isupper() and len(word) > 1:
            return other.upper()
        return other[0].upper() + other[1:] if word[0].isupper() else other


def hide(attributes: frozenset[str], value: Json) -> Json:
    """Twins come out the same. A field stays, so that what reads it still can: as `HIDDEN` if it
    was text, and otherwise as null."""
    fields, words = _traces(attributes)

    def walk(value: Json) -> Json:
        match value:
            case dict():
                return {k: (blank if _plain(k) in fields else walk)(v) for k, v in value.items()}
            case list():
                return [walk(each) for each in value]
            case str() if words:
                return words.sub(HIDDEN, value)
        return value

    def blank(value: Json) -> Json:
        return HIDDEN if isinstance(value, str) else None

    return walk(value)


@lru_cache(maxsize=256)
def _traces(attributes: frozenset[str]) -> tuple[Collection[str], re.Pattern[str] | None]:
    fields = set(map(_plain, attributes))
    words = {word for name in fields & WORDS.keys() for word in pairs_in(WORDS[name])}
    return fields, _any_of(words) if words else None


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(words, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.I)


def _under(name: str, value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from [each] if _same(key, name) else _under(name, each)
    elif isinstance(value, list):
        for each in value:
            yield from _under(name, each)


def _same(key: str, name: str) -> bool:
    return _plain(key) == _plain(name)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
