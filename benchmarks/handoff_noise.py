"""Does a second agent still find the answer in a first one's reasoning, once noise is mixed in?

Only problems that the first agent solved count. Both ways carry the same noisy sentences.
"""

import asyncio
import itertools
import random
import re

from in_process import ask, load, options, said, share
from word_problems import problems

from folkmoot.mechanisms.positions import last_number
from folkmoot_services.inference.model import LocalModel

NOISE = [
    "The bus comes every {} minutes.",
    "The old oak is {} years old.",
    "It rained on {} days last spring.",
    "The lake is {} metres deep.",
    "The choir has {} singers.",
]
SOLVE = "\nWork it out in a few short steps, and end with the number."
NEXT = "Reply with only the final number."


def noisy(reasoning: str, count: int, dice: random.Random) -> str:
    sentences = re.split(r"(?<=[.\n])(?=\s|[A-Z])", reasoning)
    for _ in range(count):
        noise = dice.choice(NOISE).format(dice.randint(11, 99))
        sentences.insert(dice.randint(0, len(sentences)), f" {noise} ")
    return "".join(sentences).strip()


async def handed(model: LocalModel, question: str, reasoning: str, by: str) -> str:
    if by == "text":
        prompt = f"{question}\n\nA colleague worked out:\n{reasoning}\n\n{NEXT}"
        return (await ask(model, prompt, max_tokens=24)).text
    first = said(model, question + SOLVE, reasoning)
    return (await ask(model, NEXT, after=first, max_tokens=24)).text


async def main() -> None:
    arguments = options(__doc__, cases=36).parse_args()
    model, dice = load(arguments), random.Random(arguments.seed)
    asked = list(itertools.islice(problems(arguments.seed), arguments.cases))
    firsts = await asyncio.gather(
        *(ask(model, f"{p['question']}{SOLVE}", max_tokens=120) for p in asked)
    )
    solved = [
        (str(problem["question"]), first.text)
        for problem, first in zip(asked, firsts, strict=True)
        if last_number(first.text) == last_number(problem["answer"])
    ]
    for count in (0, 3, 10):
        cases = [(question, noisy(text, count, dice)) for question, text in solved]
        for by in ("text", "cache"):
            answers = await asyncio.gather(*(handed(model, *case, by) for case in cases))
            pairs = zip(answers, solved, strict=True)
            right = [last_number(answer) == last_number(text) for answer, (_, text) in pairs]
            print(f"{count:2} noise sentences, {by:5}", share(right), flush=True)


asyncio.run(main())
