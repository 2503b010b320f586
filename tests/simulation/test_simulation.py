import pytest

from simulation import history
from simulation.bugs import BUGS
from simulation.faults import Fault
from simulation.stage import stage as staged


@pytest.fixture(scope="module")
def stage():
    with staged() as stage:
        yield stage


def test_the_promises_hold_under_every_kind_of_fault(stage, full):
    ran = [history.run(stage, seed) for seed in range(2000 if full else 100)]
    broken = {f"make simulate SEED={each.seed}": each.broken for each in ran if each.broken}
    assert not broken
    assert {fault for each in ran for fault in each.faults} == set(Fault)


def test_a_replica_that_wakes_ends_the_job_and_dies_loses_no_answer(stage):
    assert not history.run(stage, 8249).broken


def test_a_seed_replays(stage):
    for seed in range(3):
        first, again = [], []
        assert history.run(stage, seed, first.append) == history.run(stage, seed, again.append)
        assert first == again


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_caught(stage, name, full):
    if not full and name not in ("early-ack", "no-recall"):
        pytest.skip("it takes more histories than CI has time for; `make test-full` runs it")
    with BUGS[name].planted():
        histories = (history.run(stage, seed) for seed in range(3000))
        caught = next(each for each in histories if BUGS[name].breaks in dict(each.broken))
    assert not history.run(stage, caught.seed).broken
