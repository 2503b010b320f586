"""Parties that play as the task's input tells them to. It has a part for each owner."""

from folkmoot import Accept, Agent, Context, Offer, Refuse, Turn
from folkmoot.bargaining import Preferences, argue, concede, equilibrium

trader = Agent("trader")


@trader.skill
async def trade(turn: Turn, ctx: Context):
    """A part is a list of answers, a walk-away price, or a model's `limit`."""
    part, sign = turn.private or turn.input[turn.me], 1 if turn.me == "north" else -1
    if isinstance(part, list):
        return await scripted(turn, part, ctx)
    limit = part["limit"] if isinstance(part, dict) else part
    mine = Preferences(lambda terms: sign * terms["price"], walk_away=sign * limit)
    if isinstance(part, dict):
        return await argue(turn, mine, ctx, brief="You are selling a bicycle, for a high price.")
    return concede(turn, mine)


async def scripted(turn, answers, ctx):
    """One answer a turn, and the last again. `then` follows an objection, and `sign` a contract."""
    answer = answers[min(len(turn.history) // 2, len(answers) - 1)]
    if answer == "hang":
        await ctx.ask("nap")
    if answer == "raise":
        raise RuntimeError("out of order")
    if turn.stage == "sign":
        return answer.get("sign", Accept())
    if turn.objection and "then" in answer:
        return answer["then"]
    return answer


@trader.skill
def share(turn: Turn) -> Offer | Accept | Refuse:
    north = Preferences(lambda terms: terms["share"], **turn.input["north"])
    south = Preferences(lambda terms: 1 - terms["share"], **turn.input["south"])
    return equilibrium(turn, *((north, south) if turn.me == "north" else (south, north)))


@trader.skill
def settle(turn: Turn) -> Offer | Accept | Refuse:
    secret = {"north": 1.4142, "south": 2.7182, "west": 3.1415}[turn.me]
    part = turn.input[turn.me]
    mine = Preferences(
        lambda terms: secret * terms[turn.me],
        walk_away=secret * part["least"],
        disclose=part["disclose"],
    )
    return concede(turn, mine)
