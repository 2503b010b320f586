"""Accuracy and drift."""

from random import Random

import pytest
from scene import Scene

from folkmoot.monitoring.detectors import BUILT_IN, Accuracy, Dissent, Drift

TEAM = ("words", "letters", "senses")


def classify(scene, tasks, dice, *, random=(), feedback=True, labels=range(77), right=0.88):
    for _ in range(tasks):
        truth = dice.choice(labels)
        answers = {
            agent: truth if agent not in random and dice.random() < right else dice.randrange(77)
            for agent in TEAM
        }
        scene.vote({a: f"l{n}" for a, n in answers.items()}, f"l{truth}" if feedback else None)


def test_a_classifier_that_turns_random_is_found_and_its_peers_are_not():
    scene, dice = Scene(*(each() for each in BUILT_IN.values())), Random(1)
    classify(scene, 300, dice)
    assert not scene.findings

    classify(scene, 35, dice, random=["letters"])
    assert scene.blamed() == {("accuracy", "letters")}
    found = scene.findings[-1]
    assert found.figures["usual"] > 0.8 and found.figures["now"] < 0.2
    assert max(found.series.values[found.series.change :]) < 0.5 and len(found.tasks) == 10

    classify(scene, 65, dice, random=["letters"], feedback=False)
    assert scene.blamed() == {("accuracy", "letters"), ("drift", "letters")}


@pytest.mark.parametrize("detector", [Accuracy, Dissent])
def test_a_pardon_drops_the_evidence_and_a_relapse_is_seen(detector):
    scene, dice = Scene(detector()), Random(2)
    classify(scene, 100, dice)
    classify(scene, 150, dice, random=["words"])
    assert scene.findings

    scene.findings.clear()
    scene.detectors[0].forget("words", "")
    classify(scene, 15, dice, random=["words"])
    assert not scene.findings
    classify(scene, 100, dice, random=["words"])
    assert {finding.agent for finding in scene.findings} == {"words"}


def test_when_all_go_wrong_together_no_agent_is_blamed():
    scene, dice = Scene(Accuracy()), Random(3)
    classify(scene, 200, dice)
    classify(scene, 60, dice, random=TEAM)
    assert scene.blamed() == {("accuracy", "")}


def test_new_questions_that_move_all_peers_alike_are_no_drift():
    scene, dice = Scene(Drift(), Dissent()), Random(4)
    classify(scene, 300, dice, labels=range(5), feedback=False)
    classify(scene, 400, dice, labels=range(5, 10), feedback=False)
    assert not scene.findings


def test_a_lone_agent_is_held_against_its_own_past():
    scene, dice = Scene(Drift()), Random(5)

    def answer(tasks, approved):
        for n in range(tasks):
            verdict = {
                "ok": dice.random() < approved,
                "id": n + 20,
                "why": f"it is case {n} of many",
            }
            scene.answer(scene.ask("judge"), verdict)

    answer(800, 0.3)
    assert not scene.findings
    answer(300, 0.95)
    assert scene.blamed() == {("drift", "judge")}
    assert "many" not in scene.detectors[0].model_dump_json()
