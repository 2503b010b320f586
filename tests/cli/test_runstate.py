import fcntl
from types import SimpleNamespace

import pytest

from folkmoot import FolkmootError
from folkmoot.cli.operating import runstate
from folkmoot.cli.operating.runstate import RunState


def test_there_is_one_supervisor_at_a_time(tmp_path):
    project = SimpleNamespace(state=tmp_path)
    with RunState(project).claim() as first, RunState(project).claim() as second:
        assert (first, second) == (True, False)
        assert RunState(project).load()["ready"] is False
    assert RunState(project).load() is None


def test_one_who_is_slow_in_looking_is_not_taken_for_a_supervisor(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 50:
            looking.close()

    monkeypatch.setattr(
        runstate, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: sum(pauses))
    )
    with (tmp_path / "run" / "lock").open("a") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)
        with RunState(SimpleNamespace(state=tmp_path)).claim() as claimed:
            assert (claimed, len(pauses)) == (True, 50)


def test_one_who_never_stops_looking_is_told_of(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    monkeypatch.setattr(runstate, "_LOOK_SECONDS", 0)
    state = RunState(SimpleNamespace(state=tmp_path))
    with (tmp_path / "run" / "lock").open("a") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)
        with pytest.raises(FolkmootError, match="is stuck"), state.claim():
            pass
