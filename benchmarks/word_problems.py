"""Maths word problems that are easy enough for a 360M model to get about half right.

    python benchmarks/word_problems.py 100 > problems.jsonl

Each line is {"question": TEXT, "answer": INTEGER}. A seed always gives the same problems.
"""

import argparse
import json
import random
from collections.abc import Iterator

PLACES = ["shop", "school", "farm", "club", "hotel", "market"]
THINGS = ["apples", "books", "chairs", "eggs", "lamps", "pens", "plates", "tickets"]

# Each kind is a question, the ranges of its numbers, and its answer.
KINDS = [
    (
        "A {place} has {a} {things}. It buys {b} more. How many {things} does it have now?",
        [(11, 89), (11, 89), (0, 0)],
        lambda a, b, c: a + b,
    ),
    (
        "A {place} has {a} {things}. It buys {b} more and then sells {c}. "
        "How many {things} does it have now?",
        [(10, 30), (2, 12), (2, 9)],
        lambda a, b, c: a + b - c,
    ),
    (
        "A {place} has {a} boxes with {b} {things} in each. How many {things} does it have?",
        [(3, 12), (4, 25), (0, 0)],
        lambda a, b, c: a * b,
    ),
    (
        "A {place} has {a} {things}. It sells {b} on Monday and {c} on Tuesday. "
        "How many {things} are left?",
        [(20, 50), (2, 9), (2, 9)],
        lambda a, b, c: a - b - c,
    ),
    (
        "A {place} has {a} boxes with {b} {things} in each. It gives away {c} {things}. "
        "How many {things} are left?",
        [(3, 9), (4, 12), (2, 11)],
        lambda a, b, c: a * b - c,
    ),
    (
        "A {place} orders {a} {things} in May, {b} in June and {c} in July. "
        "How many {things} does it order in all?",
        [(5, 40), (5, 40), (5, 40)],
        lambda a, b, c: a + b + c,
    ),
]


def problems(seed: int) -> Iterator[dict[str, str | int]]:
    """The kinds take turns, so that any first few are a fair sample. None is repeated."""
    dice, asked = random.Random(seed), set()
    while True:
        text, ranges, solve = KINDS[len(asked) % len(KINDS)]
        a, b, c = (dice.randint(*each) for each in ranges)
        question = text.format(place=dice.choice(PLACES), things=dice.choice(THINGS), a=a, b=b, c=c)
        if question not in asked:
            asked.add(question)
            yield {"question": question, "answer": solve(a, b, c)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("count", type=int, choices=range(1, 100_001), metavar="COUNT")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for _, problem in zip(range(arguments.count), problems(arguments.seed), strict=False):
        print(json.dumps(problem))
