"""All that a cache is computed from, so that it can be found again, or made again."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TypeAlias

from folkmoot.wire.content import Json


@dataclass(frozen=True)
class Text:
    tokens: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.tokens)

    def names(self) -> Iterator[bytes]:
        return (b"token %d" % token for token in self.tokens)


@dataclass(frozen=True)
class Thought:
    """Latent steps: each position's input is made from the hidden state before it."""

    steps: int
    temperature: float
    seed: int

    def __len__(self) -> int:
        return self.steps

    def names(self) -> Iterator[bytes]:
        dice = f"{self.temperature} {self.seed}" if self.temperature else ""
        return (f"thought {step} {dice}".encode() for step in range(self.steps))


@dataclass(frozen=True)
class Quote:
    """The last part of another recipe, computed there and moved here."""

    source: "Recipe"
    blend: float
    """The share of its positions that are computed again, in sight of what now comes before."""

    def __len__(self) -> int:
        return len(self.source.parts[-1])

    def names(self) -> Iterator[bytes]:
        name = b"quote %d %f " % (len(self), self.blend) + self.source.marks[-1]
        return itertools.repeat(name, len(self))


Part: TypeAlias = Text | Thought | Quote


@dataclass(frozen=True, eq=False)
class Recipe:
    parts: tuple[Part, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def then(self, part: Part) -> "Recipe":
        return Recipe((*self.parts, part))

    @cached_property
    def marks(self) -> list[bytes]:
        marks: list[bytes] = []
        for part in self.parts:
            mark(marks, part)
        return marks


def mark(marks: list[bytes], part: Part) -> None:
    """Add a mark for each of a part's positions: a hash of it and of all before it."""
    for name in part.names():
        marks.append(hashlib.sha256((marks[-1] if marks else bytes(32)) + name).digest())


def to_json(recipe: Recipe) -> Json:
    """A list of recipes that ends with this one. Each is there once, after those that it quotes."""
    listed: list[Json] = []
    numbers: dict[tuple[bytes, int], int] = {}

    def number(recipe: Recipe) -> int:
        if (key := (recipe.marks[-1], len(recipe.parts[-1]))) not in numbers:
            listed.append([written(part) for part in recipe.parts])
            numbers[key] = len(listed) - 1
        return numbers[key]

    def written(part: Part) -> Json:
        match part:
            case Text():
                return {"text": part.tokens}
            case Thought():
                return {"thought": astuple(part)}
            case Quote():
                return {"quote": number(part.source), "blend": part.blend}

    number(recipe)
    return listed


def from_json(listed: Json) -> Recipe:
    recipes: list[Recipe] = []

    def read(part: Json) -> Part:
        if "quote" in part:
            return Quote(recipes[part["quote"]], part["blend"])
        return Text(tuple(part["text"])) if "text" in part else Thought(*part["thought"])

    for parts in listed:
        recipes.append(Recipe(tuple(map(read, parts))))
    return recipes[-1]
