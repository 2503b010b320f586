"""Mistakes in `monitor` and `policies` are told with their place and a remedy."""

import pytest

from folkmoot import FolkmootError
from folkmoot.testing.workspace import workspace
from folkmoot_services.monitor.loading import load_detectors

WATCH = """
from folkmoot.monitoring import Detector

class Rude(Detector):
    kinds = ("rude",)
    most: int = 3
"""


def load(folder, text):
    (folder / "watch.py").write_text(WATCH)
    (folder / "folkmoot.yaml").write_text(
        f"version: 1\nagents: {{ada: {{run: 'a:b', owner: north}}}}\n{text}"
    )
    with workspace(folder, {}) as project:
        return load_detectors(project)


def detectors(given):
    return f"monitor: {{detectors: {{{given}}}}}\n"


def test_detectors_are_added_set_and_turned_off(tmp_path):
    given = "rude: {run: 'watch:Rude', most: 2}, latency: false, accuracy: {drop: 0.3}"
    loaded = load(tmp_path, detectors(given) + "policies: [{when: rude, do: quarantine}]")
    assert (loaded["rude"].most, loaded["accuracy"].drop) == (2, 0.3)
    assert "latency" not in loaded and "errors" in loaded


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (detectors("latancy: false"), "no detector 'latancy'. Did you mean 'latency'?"),
        ("policies: [{when: [], do: alert}]", "policies[0].when"),
        ("policies: [{when: unfairness, do: quarantine}]", "it can only be an alert"),
        (detectors("latency: 3"), "detectors.latency: write true, false, or its settings"),
        (detectors("accuracy: {dorp: 0.3}"), "'dorp' is not a key here. Did you mean 'drop'?"),
        (detectors("accuracy: {drop: 3}"), "accuracy.drop: Input should be less than 1"),
        (detectors("rude: {run: watch.py}"), "rude.run: `run` is module:class"),
        (detectors("rude: {run: 'wach:Rude'}"), "importing wach failed: ModuleNotFoundError"),
        (detectors("rude: {run: 'watch:Rud'}"), "called 'Rud'. Did you mean 'Rude'?"),
        ("policies: [{when: drfit, do: alert}]", "finding 'drfit'. Did you mean 'drift'?"),
        ("policies: [{agents: adda, do: alert}]", "no agent 'adda'. Did you mean 'ada'?"),
        ("policies: [{do: require_approval, group: leads}]", "there is no group 'leads'"),
        ("policies: [{do: quarantin}]", "'quarantine'"),
        ("policies: [{when: drift}]", "policies[0]: `do` is missing"),
        ("policies: [{do: [ignore, pause]}]", "`ignore` goes with no other action"),
        ("policies: [{do: [cancel, pause]}]", "paused or cancelled, not both"),
        ("policies: [{do: quarantine, trust: 0.5}]", "`trust` means nothing without lower_trust"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, text, told):
    with pytest.raises(FolkmootError) as raised:
        load(tmp_path, text)
    assert "folkmoot.yaml:3: " in str(raised.value) and told in str(raised.value)
