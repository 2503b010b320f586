"""Questions over two notes, read as text, or as caches that were computed apart and joined."""

import asyncio
import random
from dataclasses import dataclass

from in_process import ask, load, options, said, share

from folkmoot.flow.inference import Inference
from folkmoot_services.inference.model import LocalModel

NAMES = "Anna Boris Clara David Elena Felix Greta Hugo Irene Jonas Karin Louis"
FACTS = {
    "Which city does {} live in?": "Paris Rome Oslo Madrid Vienna Dublin Lisbon Prague",
    "What is {}'s job?": "baker nurse pilot teacher lawyer farmer dentist plumber",
    "What pet does {} have?": "dog rabbit parrot hamster turtle goldfish snake pony",
    "What colour is {}'s car?": "red blue green yellow black white silver orange",
}
NOTE = "{0} lives in {1} and works as a {2}. {0} has a pet {3}, and drives a {4} car."


@dataclass(frozen=True)
class Case:
    people: list[tuple[str, ...]]
    question: str
    right: str
    wrong: str
    """What is true of the other person."""


def cases(count: int, dice: random.Random) -> list[Case]:
    made: list[Case] = []
    while len(made) < count:
        pairs = [dice.sample(words.split(), 2) for words in (NAMES, *FACTS.values())]
        people = list(zip(*pairs, strict=True))
        for fact, question in enumerate(FACTS, 1):
            one, other = dice.sample(people, 2)
            made.append(Case(people, question.format(one[0]), one[fact], other[fact]))
    return made[:count]


async def answered(model: LocalModel, case: Case, *, joined: bool) -> bool:
    texts = [NOTE.format(*person) for person in case.people]
    first, second = (said(model, "Write a note.", text) if joined else text for text in texts)
    question = f"\n\n{case.question} Answer briefly."
    answer = await ask(model, "Note 1:\n", first, "\n\nNote 2:\n", second, question, max_tokens=10)
    words = answer.text.lower()
    return case.right.lower() in words and case.wrong.lower() not in words


async def main() -> None:
    parser = options(__doc__, cases=100)
    parser.add_argument("--blend", type=float, nargs="+", default=[0, Inference().blend])
    arguments = parser.parse_args()
    model, asked = load(arguments), cases(arguments.cases, random.Random(arguments.seed))
    for blend in (None, *arguments.blend):
        model.blend = blend or 0
        right = await asyncio.gather(*(answered(model, c, joined=blend is not None) for c in asked))
        print("text" if blend is None else f"joined, blend {blend:g}", share(right), flush=True)


asyncio.run(main())
