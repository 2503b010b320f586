"""The vote: query every agent that offers a skill, and count their answers by owner."""

from collections.abc import Mapping

from pydantic import Field

from folkmoot.mechanisms.voting import MOST_OPTIONS, Count, Method, Ranking, commonest, tally
from folkmoot.protocols.assembly import Assembly, Motion, Replies, motion_and_brief
from folkmoot.protocols.job import Job
from folkmoot.protocols.weights import Weights, in_wholes, weigh
from folkmoot.wire.content import MAX_BYTES, Json, decode, digest, encode, fits
from folkmoot.wire.errors import Code, FolkmootError

_ABSTAINED: Ranking = ()


class Poll(Motion, frozen=True):
    ties: tuple[str, ...]
    method: Method | None = None
    options: tuple[Json, ...] = Field(default=(), max_length=MOST_OPTIONS)
    abstain: tuple[Json, ...] = ()
    """The answers that are abstentions."""
    quorum: int | float | None = None
    """How many owners must take part, or what share of the electorate's weight."""
    weights: Weights = None


RULES = Poll.model_fields.keys() - {"ties", *Motion.model_fields}
"""With any of these, the result also says who did not vote."""


async def vote(job: Job) -> Json:
    moved, brief = motion_and_brief(job)
    motion = Poll.model_validate(moved)
    assembly = Assembly(job, motion, brief)
    weights = weigh(job, assembly, motion.weights, lambda form: form.evidence)
    assembly.shadow(motion.input)
    replies = await assembly.poll(motion.input)
    present = _ballots(motion, replies)
    cast = {owner: ballot for owner, ballot in present.items() if ballot != _ABSTAINED}
    missing = {
        "abstained": sorted(present.keys() - cast.keys()),
        "spoilt": sorted(replies.by_owner().keys() - present.keys()),
        "absent": sorted(weights.keys() - replies.by_owner().keys()),
    }
    _require_quorum(motion, replies, present, weights, missing)
    if not replies.answers:
        raise replies.nobody("voted on")
    if not any(weights[owner] for owner in cast):
        why = "every answer was an abstention, was spoilt or had no weight"
        raise FolkmootError(Code.NO_BALLOTS, f"nobody voted on {motion.skill}: {why}", "", missing)

    ruled = RULES & motion.model_fields_set
    options = list(dict.fromkeys(map(encode, motion.options)))
    counts = tally(cast, weights, motion.method or "plurality", motion.ties, options)
    result = {
        "winner": decode(counts[0].answer),
        "support": counts[0].votes / sum(weights.values()),
        "tally": [_told(count, motion.method) for count in counts],
        **(missing if ruled else {}),
    }
    if not fits(result):  # Or one ballot could fail the vote, by its size alone.
        result["tally"] = [_abridged(each, len(counts)) for each in result["tally"]]
    # Only an abstention lowers the bar, so silencing owners gives nobody a majority.
    bar = sum(weights.values()) - sum(weights[owner] for owner in missing["abstained"])
    if motion.method == "majority" and 2 * counts[0].votes <= bar:
        best = f"the best has {in_wholes(counts[0].votes)} of {in_wholes(bar)} votes"
        message = f"no answer to {motion.skill} has a majority: {best}"
        raise FolkmootError(Code.NO_MAJORITY, message, "`catch` this, and vote again.", result)
    if ruled:
        winner, method = counts[0].answer.decode(), motion.method or "plurality"
        assembly.declare(f"of {len(cast)} ballots, {method} gives {winner}")
    return result


def _ballots(motion: Poll, replies: Replies) -> dict[str, Ranking]:
    """Of the owners that took part."""
    abstentions, options = set(map(encode, motion.abstain)), set(map(encode, motion.options))

    def read(answer: Json) -> Ranking | None:
        """None if it is spoilt."""
        if (whole := encode(answer)) in abstentions:
            return _ABSTAINED
        if whole in options or not (motion.method or options):
            return (whole,)
        if not isinstance(answer, list):
            answer = [] if answer is None else [answer]
        ranking = tuple(map(encode, answer[: MOST_OPTIONS + 1]))
        sound = len(set(ranking)) == len(ranking) <= MOST_OPTIONS
        return ranking if sound and (not options or options.issuperset(ranking)) else None

    def counted(ranking: Ranking) -> Ranking:
        """Where only a first choice counts, agents that share one agree."""
        return ranking if motion.method in ("borda", "schulze") else ranking[:1]

    ballots = {}
    for owner, answers in replies.by_owner().items():
        if sound := [counted(each) for each in map(read, answers) if each is not None]:
            ballots[owner] = commonest(sound)
    return ballots


def _require_quorum(
    motion: Poll,
    replies: Replies,
    present: Mapping[str, Ranking],
    weights: Mapping[str, int],
    missing: Json,
) -> None:
    share = sum(weights[owner] for owner in present) / (sum(weights.values()) or 1)
    turnout = share if isinstance(motion.quorum, float) else len(present)
    if motion.quorum and turnout < motion.quorum:
        failed = (f"{agent} failed: {e.message}" for agent, e in sorted(replies.failures.items()))
        idle = "See whether they are running with `folkmoot status`, or raise the step's `timeout`."
        raise FolkmootError(
            Code.NO_QUORUM,
            f"{len(present)} of {len(weights)} owners took part in the vote on {motion.skill}, "
            f"which is short of its quorum of {motion.quorum}",
            idle if replies.silent else next(failed, "The error's data lists the spoilt ballots."),
            missing,
        )


def _told(count: Count, method: Method | None) -> Json:
    told = {"answer": decode(count.answer), "votes": in_wholes(count.votes), "owners": count.owners}
    scores = {"borda": in_wholes(count.score), "schulze": count.score}
    return {**told, "score": scores[method]} if method in scores else told


def _abridged(told: Json, counts: int) -> Json:
    """With a digest in place of an answer that is too deep, or past its share of the result."""
    if fits([[told]], MAX_BYTES // 4 // counts):
        return told
    return {**told, "answer": None, "sha256": digest(encode(told["answer"])).hex()}
