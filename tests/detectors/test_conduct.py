"""Collusion, owners that are one, and messages that should not be."""

from random import Random

from scene import Scene

from folkmoot.monitoring import Refused
from folkmoot.monitoring.detectors import Collusion, Equivocation, Forgery, OneParty
from folkmoot.v1.envelope_pb2 import AGREE, FAILURE, INFORM


def test_agreeing_is_not_collusion():
    """On right answers, on one of two labels, on one question asked again, or within an owner."""
    dice = Random(0)
    for vote in (
        lambda n: ({"a": n, "b": n, "c": -1}, n),
        lambda n: ({"a": n % 2, "b": n % 2, **dict.fromkeys("cde", 1 - n % 2)}, 1 - n % 2),
        lambda n: ({"a": "x", "b": "x", **dict.fromkeys("cde", "y")}, "y"),
        lambda n: ({"firm/a": -n, "firm/b": -n, **dict.fromkeys("cde", n)}, n),
    ):
        scene = Scene(Collusion(), OneParty())
        for _ in range(150):
            scene.vote(*vote(dice.randrange(1, 1000)))
        assert not scene.findings


def test_a_ring_is_found_among_many_owners():
    scene, ring = Scene(Collusion(), OneParty()), [f"ring{n}" for n in range(5)]
    for n in range(1, 61):
        scene.vote({f"honest{m}": n for m in range(10)} | dict.fromkeys(ring, -n), n)
    assert scene.blamed() == {(kind, each) for kind in ("collusion", "one_party") for each in ring}


def test_replays_count_once_they_keep_coming_and_a_forgery_at_once():
    scene = Scene(Forgery())
    for n in range(500):
        scene.show(Refused("restarted", "replayed", "", n, n))
        scene.show(Refused("late", "out_of_turn", "", n, 60_000 * n))
        scene.show(Refused("daily", "replayed", "", n, 86_400_000 * n))
    assert not scene.findings

    for n in range(3):
        scene.show(Refused("eve", "replayed", "", n, 60_000 * n))
    scene.show(Refused("mal", "forged", "", 1, 0, claimed_sender="clerk", claimed_task="t"))
    assert scene.blamed() == {("replayed", "eve"), ("forged", "mal")}
    assert not any(finding.task or finding.tasks for finding in scene.findings)


def test_saying_the_same_twice_is_no_equivocation():
    scene = Scene(Equivocation())
    move = {"sender": "a", "conversation": "c", "protocol": "fipa-request", "reply": True}
    scene.say(performative=AGREE, **move)
    scene.say("yes", performative=INFORM, **move)
    scene.say("yes", performative=INFORM, **move)
    scene.say("no", performative=INFORM, **move | {"sender": "b"})
    assert not scene.findings

    scene.restart()
    scene.say("yes", performative=FAILURE, **move)
    assert scene.blamed() == {("equivocation", "a")}
