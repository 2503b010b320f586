"""Does a second agent keep to an instruction that lay in the middle of the first one's prompt?

It is handed the first agent's answer as text, its whole chat as text, or its cache. As a control,
the instruction is given to the second agent itself.
"""

import asyncio
import itertools
import random

from in_process import ask, load, options, share
from word_problems import problems

from folkmoot_services.inference.model import LocalModel

MARKERS = ["Bravo", "Eureka", "Hooray", "Voila", "Behold", "Presto"]
FILLER = [
    "The office opens at nine and closes at five.",
    "Deliveries come to the side door.",
    "The accounts are kept in a green ledger.",
    "Stock is counted at the end of each month.",
    "Visitors sign the book in the hall.",
    "The store room is on the first floor.",
]
NEXT = "Give the final answer in one sentence."


async def trial(model: LocalModel, question: str, dice: random.Random) -> dict[str, bool]:
    marker, filler = dice.choice(MARKERS), dice.sample(FILLER, len(FILLER))
    rule = f'Begin the final answer with the word "{marker}".'
    prompt = " ".join([*filler[:3], rule, *filler[3:], f"\n{question} Work it out briefly."])
    first = await ask(model, prompt, max_tokens=60)
    work = f"A colleague worked out:\n{first.text}\n\n"
    seconds = {
        "text, the answer": ask(model, f"{question}\n\n{work}{NEXT}", max_tokens=6),
        "text, the whole chat": ask(model, f"{prompt}\n\n{work}{NEXT}", max_tokens=6),
        "cache": ask(model, NEXT, after=first.recipe, max_tokens=6),
        "control: told directly": ask(model, f"{question}\n\n{work}{NEXT} {rule}", max_tokens=6),
    }
    answers = await asyncio.gather(*seconds.values())
    return {
        way: marker.lower() in it.text.lower() for way, it in zip(seconds, answers, strict=True)
    }


async def main() -> None:
    arguments = options(__doc__, cases=24).parse_args()
    model, dice = load(arguments), random.Random(arguments.seed)
    asked = itertools.islice(problems(arguments.seed), arguments.cases)
    trials = await asyncio.gather(*(trial(model, str(each["question"]), dice) for each in asked))
    for way in trials[0]:
        print(way, share([each[way] for each in trials]))


asyncio.run(main())
