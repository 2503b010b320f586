"""Makes up flows. Most are small, as short histories find more for the time that they take."""


def make_flows(dice):
    """`main`, which may ask for `inner`, directly or through a skill."""
    return {"main": _flow(dice, dice.choice((1, 1, 2, 2, 3)), True), "inner": _flow(dice, 1, False)}


def _flow(dice, size, outer):
    flow = {"steps": _step(dice, size, outer)}
    if dice.random() < 0.35:
        limits = {"tokens": (30, 70, 150), "hops": (1, 2, 4), "seconds": (2, 6), "depth": (1, 2)}
        chosen = dice.choice(["tokens", *limits])
        flow["budget"] = {chosen: dice.choice(limits[chosen])}
    if dice.random() < 0.08:
        flow["finally"] = _leaf(dice, outer=False)
    return flow


def _step(dice, size, outer):
    """One with `size` leaves."""
    step = _leaf(dice, outer) if size == 1 else _branch(dice, size, outer)
    if dice.random() < 0.15:
        step["retry"] = 1
    if dice.random() < 0.2:
        step["timeout"] = dice.choice(("10ms", "1s", "3s", "6s"))
    if dice.random() < 0.1:
        step["catch"] = {"value": "caught"} if dice.random() < 0.7 else _leaf(dice, outer=False)
    return step


def _branch(dice, size, outer):
    def parts():
        first = dice.randint(1, size - 1)
        return [_step(dice, first, outer), _step(dice, size - first, outer)]

    def body():
        return _step(dice, size - 1, outer)

    return _pick(
        dice,
        (4, lambda: {"steps": parts()}),
        (4, lambda: {"parallel": parts(), "need": dice.choice(("all", "any"))}),
        (1, lambda: {"parallel": body(), "over": "${[input, input]}"}),
        (1, lambda: {"choose": parts(), "fallback": True}),
        (1, lambda: {"loop": body(), "max": 2}),
        (1, lambda: {"hold": "door", "lease": dice.choice(("2s", "20s")), "steps": body()}),
    )


def _leaf(dice, outer):
    def skill():
        return dice.choice(("think", "fetch"))

    def payment():
        return {"key": dice.choice("aab"), "checked": dice.random() < 0.6}

    def relay():
        to = dice.choice(("red.think", "green.fetch", "pay", "inner" if outer else "pay"))
        return {"ask": "red.relay", "with": {"to": to, **payment()}}

    def approval():
        escalating = {"timeout": "1s", "escalate": "heads"} if dice.random() < 0.3 else {}
        return {"approve": "leads", **escalating}

    return _pick(
        dice,
        (5, lambda: {"ask": dice.choice(("red.think", "red.fetch"))}),
        (2, lambda: {"ask": skill()}),
        (5, lambda: {"ask": "pay", "with": payment()}),
        (1, lambda: {dice.choice(("vote", "vote", "auction", "agree")): skill()}),
        (0.5, lambda: {"select": skill(), "n": 2}),
        (0.5, lambda: {"review": "red.think", "critic": "green.fetch", "rounds": 1}),
        (1, lambda: {"ask": "red.announce"}),
        (2, relay),
        (2, approval),
        (1, lambda: {"wait": dice.choice(("100ms", "2s"))}),
        (outer, lambda: {"ask": "inner"}),
    )


def _pick(dice, *options):
    weights, makers = zip(*options, strict=True)
    return dice.choices(makers, weights)[0]()
