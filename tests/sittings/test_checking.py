"""What `check` says of these steps."""

import pytest

from folkmoot.cli.checking import check
from folkmoot.flow.dataflow import Contract
from folkmoot.flow.review import review
from folkmoot.project.folder import Project

CONFIG = """
version: 1
agents:
  a: {run: "x:x", owner: ash, keeps: {load: %s}}
  b: {run: "x:x", owner: beech}
  c: {run: "x:x", owner: cedar}
  c2: {run: "x:x", owner: cedar}
flows:
  f:
    steps:
      - %s
"""
NOISY = "{aggregate: size, private: {epsilon: %s, bounds: [0, 1], budget: 1}}"


def project_with(step, folder, kept="{}"):
    (folder / "folkmoot.yaml").write_text(CONFIG % (kept, step))
    project = Project(folder)
    project.document = project.read(tolerant=True)
    return project


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{aggregate: load, secure: true}", None),
        ("{aggregate: load}", "a keeps load private"),
        ("{ask: load}", "a keeps load private"),
        ("{aggregate: load, secure: true, threshold: 2}", "must be 3 or more"),
        ("{aggregate: size, method: krum, byzantine: 1}", "krum needs 5 owners, and has 3"),
        ("{aggregate: size, method: median, secure: true}", "has to see every vector"),
        ("{aggregate: size, secur: true}", "Did you mean 'secure'?"),
        (NOISY % 2, "more than the whole `budget`"),
        ("{agree: size, byzantine: 1}", "needs 4 owners, and has 3"),
        ("{solve: sise}", "Did you mean 'size'?"),
    ],
)
def test_a_step_that_cannot_succeed_is_named_with_its_line(tmp_path, step, words):
    assert_found(project_with(step, tmp_path).document, words)


@pytest.mark.parametrize(
    ("kept", "step", "words"),
    [
        ("{among: [cedar, ash, beech]}", "{aggregate: load, secure: true}", None),
        ("{among: [ash, beech]}", "{aggregate: load, secure: true}", "ash, beech, and no others"),
        ("{among: [ash, beech, elm]}", "{solve: load}", "ash, beech, elm, and no others"),
        ("{among: 4}", "{solve: load}", "4 owners or more"),
        ("{budget: 1}", NOISY.replace("size", "load") % 1, None),
        ("{budget: 1, among: 3}", NOISY.replace("size", "load") % 1, "with `secure`"),
    ],
)
def test_every_term_that_an_agent_keeps_is_held_against_a_step(tmp_path, kept, step, words):
    assert_found(project_with(step, tmp_path, kept).document, words)


def assert_found(document, words):
    skills = dict.fromkeys(("load", "size"), Contract({}, None, False))
    found = [*document.mistakes, *review(document, dict.fromkeys(("a", "b", "c", "c2"), skills))]
    assert [(each.line, words in str(each)) for each in found] == ([(11, True)] if words else [])


def test_a_teams_coordinator_must_be_named_to_convene(tmp_path):
    config = CONFIG.replace("flows:\n  f:", "  own: {coordinator: true, owner: ash}\nflows:\n  f:")
    (tmp_path / "folkmoot.yaml").write_text(config % ("{}", "{agree: size}\n    coordinator: own"))
    skills = dict.fromkeys(("load", "size"), Contract({}, None, False))
    offered = dict.fromkeys(("a", "b", "c", "c2"), skills)
    (mistake,) = review(Project(tmp_path).read(), offered)
    assert "own may convene a only if" in str(mistake)


def test_a_missing_sampler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "find_spec", lambda name: None)
    (mistake,) = check._missing_noise(project_with(NOISY % 1, tmp_path))
    assert "`privacy` extra" in str(mistake)
