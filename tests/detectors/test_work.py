"""What is trouble in a task's work, and what only looks like it."""

import pytest
from scene import Scene

from folkmoot.monitoring import Called
from folkmoot.monitoring.detectors import Deadlock, Latency, Loop, PingPong, Spending, Stall


def serve(scene, times, milliseconds=100, agent="clerk", tokens=0):
    for _ in range(times):
        work = scene.ask(agent)
        scene.now += milliseconds
        scene.answer(work, tokens=tokens)


def test_a_queue_is_not_slowness():
    scene = Scene(Latency())
    serve(scene, 100)
    for work in [scene.ask("clerk") for _ in range(500)]:
        scene.now += 100
        scene.answer(work)
    assert not scene.findings

    serve(scene, 100)
    serve(scene, 60, milliseconds=1000)
    assert scene.blamed() == {("latency", "clerk")}


def test_a_quick_skill_may_be_ten_times_slower():
    scene = Scene(Latency())
    serve(scene, 100, milliseconds=5)
    serve(scene, 200, milliseconds=50)
    assert not scene.findings


def test_recursion_polling_and_fanning_out_are_no_loops():
    scene = Scene(Loop(), PingPong())
    work = root = scene.ask("clerk", 0)
    for depth in range(1, 12):
        work = scene.ask("clerk", depth, parent=work)
    for _ in range(30):
        scene.answer(scene.ask("courier", "is it there?", parent=root), "no")
        scene.now += 5000
    for work in [scene.ask("judge", "same", parent=root) for _ in range(30)]:
        scene.answer(work, "same")
    for page in range(30):
        scene.answer(scene.ask("reader", "next", parent=root), page)
    assert not scene.findings


@pytest.mark.parametrize(("sender", "blamed", "task"), [("operator", "a", "t"), ("eve", "eve", "")])
def test_a_chain_is_held_against_its_head_and_cannot_frame_a_task(sender, blamed, task):
    scene = Scene(Loop(), PingPong())
    work = scene.ask("a", task="t", sender=sender)
    for agent in "bcbcbc":
        work = scene.ask(agent, parent=work)
    assert scene.blamed() == {("loop", blamed), ("ping_pong", blamed)}
    assert {finding.task for finding in scene.findings} == {task}


def test_waiting_queueing_calling_and_being_down_are_no_stalls():
    scene = Scene(Stall(), Deadlock())
    serve(scene, 30)
    scene.ask("gateway", parent=scene.ask("clerk"))
    scene.ask("absent")
    busy = scene.ask("thinker")
    for work in [scene.ask("clerk") for _ in range(40)]:
        scene.wait(10, alive={"clerk", "thinker"})
        scene.show(Called("thinker", busy.task, "model", "m", scene.now))
        scene.answer(work)
    scene.wait(100)
    assert not scene.findings

    scene.restart()
    scene.wait(550)
    assert scene.blamed() == {("stall", "thinker"), ("stall", "absent")}


def test_a_stall_shows_while_the_agent_answers_later_work():
    scene = Scene(Stall())
    serve(scene, 30)
    stuck = scene.ask("clerk")
    for _ in range(7):
        assert not scene.findings
        serve(scene, 1)
        scene.wait(10)
    assert {finding.task for finding in scene.findings} == {stuck.task}


def test_a_deadlock_is_a_circle_and_is_about_its_youngest_task():
    scene = Scene(Deadlock(seconds=1, factor=2))
    older, younger, bystander = scene.ask("a"), scene.ask("b"), scene.ask("c")
    scene.ask("c", parent=younger)
    scene.ask("b", parent=older)
    scene.ask("d", parent=bystander)
    scene.wait(10)
    assert not scene.findings

    scene.ask("a", parent=younger)
    scene.wait(10)
    assert {(each.task, *sorted(each.tasks)) for each in scene.findings} == {
        (younger.task, *sorted([older.task, younger.task]))
    }


def test_spending_is_found_in_mid_task_and_only_by_those_who_work_on_it():
    scene = Scene(Spending())
    serve(scene, 200, tokens=10_000)
    work = scene.ask("clerk")
    scene.show(Called("eve", work.task, "model", "m", scene.now, tokens=10**9))
    assert not scene.findings

    for _ in range(30):
        scene.show(Called("clerk", work.task, "model", "m", scene.now, tokens=10_000))
    assert [(each.agent, each.task) for each in scene.findings] == [("clerk", work.task)]
