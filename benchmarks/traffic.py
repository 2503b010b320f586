"""Made-up traffic for the detectors: untidy but healthy, until a fault is planted in it.

Each world plays one task at each step. `fault()` names the fault now in force, if any.
"""

import heapq
import math
from itertools import accumulate, count

from folkmoot.monitoring import Called, Minute
from folkmoot.protocols.brief import Brief, Order

LABELS = [f"label_{n}" for n in range(77)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(LABELS) + 1)))


def spells(dice, every, lasting, draw):
    """None, but for spells of one drawn value. Gaps and spells have geometric lengths."""
    while True:
        yield from [None] * round(dice.expovariate(1 / every))
        yield from [draw()] * math.ceil(dice.expovariate(1 / lasting))


def topics(dice):
    """Labels by Zipf's law. Now and then one takes half of some 40 tasks."""
    for hot in spells(dice, 300, 40, lambda: dice.choice(LABELS)):
        yield hot if hot and dice.random() < 0.5 else dice.choices(LABELS, cum_weights=ZIPF)[0]


def heavy(dice, median, sigma):
    """Log-normal, and one time in fifty multiplied by a tail of infinite variance."""
    tail = dice.paretovariate(1.5) if dice.random() < 0.02 else 1
    return median * dice.lognormvariate(0, sigma) * tail


def service(scene, dice, fault):
    """One agent with 16 slots, a task a second and a second for each. Rushes of ten to fifty times
    the traffic fill its queue, its speed and its tokens swing by a quarter, and 1% of its tasks
    fail, besides outages of some five tasks."""
    rushes = spells(dice, 1500, 200, lambda: dice.uniform(10, 50))
    outages = spells(dice, 1000, 5, lambda: True)
    slots, due, ticked, arrival = [0] * 16, [], scene.now, scene.now

    def advance(to):
        nonlocal ticked
        while to - ticked >= 1000:
            scene.now = ticked
            scene.wait(1, alive={"agent"})
            ticked += 1000
        scene.now = to

    for n, rush, outage, topic in zip(count(), rushes, outages, topics(dice)):
        arrival += round(dice.expovariate((rush or 1) / 1000))
        while due and due[0][0] <= arrival:
            at, _, flow, work, answer, error, tokens = heapq.heappop(due)
            advance(at)
            scene.answer(work, answer, error=error, tokens=tokens)
            scene.answer(flow, answer, error=error, tokens=tokens)
        advance(arrival)
        flow = scene.ask("coordinator", skill="flow")
        work = scene.ask("agent", parent=flow)

        swing = 1 + math.sin(n / 800) / 4
        took = heavy(dice, 1000, 0.7) * swing * {"3x slower": 3, "10x slower": 10}.get(fault(), 1)
        tokens = heavy(dice, 800, 0.7) * swing * {"2x": 2, "4x": 4}.get(fault(), 1)
        failing = {"20% fail": 0.2, "all fail": 1}.get(fault(), 0.01)
        error = "model_failed" if outage or dice.random() < failing else ""
        stuck = fault() == "one label, half the time" and dice.random() < 0.5
        answer = dice.choice(LABELS) if fault() == "random" else LABELS[40] if stuck else topic
        if fault() == "uses 500x" and dice.random() < 0.1:
            for _ in range(500):
                scene.show(Called("agent", work.task, "model", "m", scene.now, tokens=800))
        if not (fault() == "1 in 10 hangs" and dice.random() < 0.1):
            heapq.heapreplace(slots, end := max(slots[0], arrival) + round(took))
            heapq.heappush(due, (end, n, flow, work, answer, error, round(tokens)))
        yield


def panel(scene, dice, fault, size=3):
    """Classifiers of about 85%, with feedback. They find the same questions hard, in spells too,
    and then fall for the same wrong label seven times in ten."""
    agents = [f"agent{n}" for n in range(size)]
    skill = [dice.uniform(0.7, 1.3) for _ in agents]
    for truth, spell in zip(topics(dice), spells(dice, 500, 20, lambda: True), strict=False):
        hard, lure = dice.random() < (0.5 if spell else 0.17), dice.choice(LABELS)
        answers = [
            (lure if dice.random() < 0.7 else dice.choice(LABELS))
            if dice.random() < (0.6 if hard else 0.04) * own
            else truth
            for own in skill
        ]
        if fault() == "random" or (fault() == "a third random" and dice.random() < 1 / 3):
            answers[0] = dice.choice(LABELS)
        if fault() == "two copy one model":
            answers[0] = answers[1]
        if fault() == "two lie in 1 task of 3" and dice.random() < 1 / 3:
            answers[0] = answers[1] = dice.choice(LABELS)
        scene.vote(dict(zip(agents, answers, strict=True)), truth)
        yield


def auctions(scene, dice, fault):
    """Two to five bidders of unequal means. The last winner bids a twentieth less."""
    means = {f"agent{n}": dice.uniform(90, 110) for n in range(dice.randint(2, 5))}
    winner = None
    for n in count():
        bids = {
            agent: round(mean * dice.lognormvariate(0, 0.2) * (0.95 if agent == winner else 1))
            for agent, mean in means.items()
        }
        if fault() and dice.random() < 0.95:
            bids[f"agent{n % len(means)}"] = 1 + max(bids.values())
        winner = max(bids, key=bids.get)
        result = {"winner": winner, "awards": [{"agent": winner}]}
        scene.decide("auction", bids, result)
        yield


def debates(scene, dice, fault):
    """A debater that gives way in 4% of its turns, and in 20% during spells of hard questions."""
    ontology, content = Order(None, Brief(duty="argue")).content("solve")
    for spell in spells(dice, 500, 20, lambda: True):
        flow = scene.ask("coordinator", skill="flow")
        scene.answer(scene.ask("agent", content, parent=flow, ontology=ontology), 1)
        ended = scene.answer(flow, 1)
        usual = 0.2 if spell else 0.04
        if dice.random() < {"always gives way": 1, "half the time": 0.5}.get(fault(), usual):
            facts = {"agent": "agent", "sycophantic": True, "old": 2, "new": 1}
            scene.show(Minute(flow.task, "flip", facts, ended))
        yield


def loans(scene, dice, fault):
    """Groups of 60%, 30% and 10%, whose common chance of approval swings from 45% to 75%."""
    for n, rush in enumerate(spells(dice, 500, 30, lambda: dice.choice("abc"))):
        group = rush or dice.choices("abc", [6, 3, 1])[0]
        bias = {"20 points": 0.2, "40 points": 0.4}.get(fault(), 0) * (group == "b")
        approved = dice.random() < 0.6 + 0.15 * math.sin(n / 500) - bias
        scene.answer(scene.ask("coordinator", {"group": group}, skill="lend"), approved)
        yield
