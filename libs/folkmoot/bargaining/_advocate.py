"""A party whose moves a model chooses and argues for, and whose limits are held by code."""

from folkmoot.bargaining._concession import KEEP, concede, least_gain
from folkmoot.bargaining._preferences import Preferences, formality, gains_in
from folkmoot.protocols.agenda import Issue, Terms
from folkmoot.protocols.moves import MOST_CHARACTERS, Accept, Move, Offer, Refuse, Turn
from folkmoot.protocols.wording import contradiction
from folkmoot.sdk.context import Context
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

_RETOLD = 6
"""How many of the latest moves the model is shown."""
_WORDS_TOKENS = 80


async def argue(
    turn: Turn,
    mine: Preferences,
    ctx: Context,
    *,
    brief: str,
    model: str = "default",
    keep: float = KEEP,
) -> Move:
    """Let a model choose the move, and then make the case for it in words.

    A move outside the party's limits, which are those of `concede`, gives way to `concede`'s own.
    The model is never told the limits, so it cannot give them away; nor does it sign.
    """
    if answer := formality(turn, mine):
        return answer
    advised = concede(turn, mine, keep=keep)
    if isinstance(advised, Refuse) or not turn.offers_left:
        return advised
    system = f"You negotiate for {turn.me}. {brief}"

    async def consult(question: str, output: Json, tokens: int) -> Json:
        """None if the model has no usable answer, or the budget has no room for one."""
        try:
            return await ctx.generate(
                f"{_story(turn)}\n\n{question}",
                output=output,
                system=system,
                model=model,
                max_tokens=tokens,
            )
        except FolkmootError as error:
            if error.code not in (Code.INVALID_OUTPUT, Code.OVER_BUDGET):
                raise
            return None

    question = f"Your adviser says to {_told(advised)}. Choose your move."
    chosen = await consult(question, _schema(turn), 32 + 48 * len(turn.issues))
    move = advised
    if chosen:
        move = Accept() if chosen["move"] == "accept" else Offer(terms=chosen["terms"])
    if reason := _overstep(move, turn, mine, keep) if chosen else "the model gave no move":
        await ctx.step("overrule", lambda: reason)
        move = advised

    question = f"You will now {_told(move)}. Tell the others why, in one short sentence."
    words = (await consult(question, str, _WORDS_TOKENS) or "").strip()[:MOST_CHARACTERS]
    if contradiction(words, _terms(move, turn), turn):
        return move
    return move.model_copy(update={"text": words})


def _overstep(move: Offer | Accept, turn: Turn, mine: Preferences, keep: float) -> str:
    terms = _terms(move, turn)
    if fault := turn.fault_in(terms):
        return fault
    within = mine.gain(terms) >= least_gain(turn, gains_in(turn, mine), keep)
    return "" if within else "the model's move is outside the party's limits"


def _terms(move: Offer | Accept, turn: Turn) -> Terms:
    return move.terms if isinstance(move, Offer) else turn.offer or {}


def _story(turn: Turn) -> str:
    """Others' words are quoted as JSON, so that none can pass for a line of the story."""
    lines = [f"{name} is {issue}." for name, issue in turn.issues.items()]
    for said in turn.history[-_RETOLD:]:
        who = "You" if said.by == turn.me else said.by
        words = f", and said {_json(said.text)}" if said.text else ""
        lines.append(f"{who} {said.move}ed {_json(said.terms)}{words}.")
    return "\n".join([*lines, f"{turn.offers_left} more offers may be made."])


def _told(move: Offer | Accept) -> str:
    return f"offer {_json(move.terms)}" if isinstance(move, Offer) else "accept the last offer"


def _schema(turn: Turn) -> Json:
    moves = {"type": "string", "enum": ["offer", "accept"] if turn.offer else ["offer"]}
    terms = _object({name: _values(issue) for name, issue in turn.issues.items()})
    return _object({"move": moves, "terms": terms})


def _object(fields: dict[str, Json]) -> Json:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _values(issue: Issue) -> Json:
    if issue.options:
        return {"enum": issue.options}
    low, high = issue.typed(issue.min), issue.typed(issue.max)
    return {"type": issue.type, "minimum": low, "maximum": high}


def _json(value: Json) -> str:
    return encode(value).decode()
