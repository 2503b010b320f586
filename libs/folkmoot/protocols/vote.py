"""The vote: query every agent that offers a skill, and count their answers by owner."""

from folkmoot.mechanisms.voting import tally
from folkmoot.protocols.assembly import Assembly, Motion
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json, decode, encode


class Poll(Motion, frozen=True):
    ties: tuple[str, ...]


async def vote(job: Job) -> Json:
    motion = Poll.model_validate(job.input)
    assembly = Assembly(job, motion)
    replies = await assembly.poll(motion.input)
    answers = {owner: list(map(encode, values)) for owner, values in replies.by_owner().items()}
    counts = tally(answers, motion.ties)
    if not counts:
        raise replies.nobody("voted on")
    return {
        "winner": decode(counts[0].answer),
        "support": len(counts[0].owners) / len(assembly.owners),
        "tally": [
            {"answer": decode(count.answer), "votes": len(count.owners), "owners": count.owners}
            for count in counts
        ],
    }
