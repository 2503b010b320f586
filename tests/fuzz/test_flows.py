"""However a configuration is wrong, `check` names a line, and never raises anything else."""

import json
from pathlib import Path

import yaml
from fuzz.mutations import damaged, mutated

from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Document, Mistake
from folkmoot.flow.review import review

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("examples/*/folkmoot.yaml"), *ROOT.glob("tests/*/*/folkmoot.yaml")]
TEXTS = [file.read_text() for file in sorted(FILES)]
SETTINGS = {"MODEL_URL": "http://localhost:1/v1", "REPLICAS": "1"}
TYPED = Contract({"type": "object", "properties": {"text": {"type": "string"}}}, {"type": "string"})


def check(text, dice):
    try:
        document = Document("folkmoot.yaml", text, SETTINGS, tolerant=True)
    except Mistake as mistake:
        found = [mistake]
    else:
        skills = {skill: dice.choice((TYPED, Contract())) for skill in ("draft", "solve", "square")}
        found = [
            *document.mistakes,
            *review(document, dict.fromkeys(document.config.agents, skills)),
        ]
    assert all(1 <= each.line <= len(text.splitlines()) + 1 and each.what for each in found)
    return len(found)


def test_any_value_in_any_place(fuzz):
    configurations = [yaml.safe_load(text) for text in TEXTS]

    def trial(dice):
        true, donor = dice.sample(configurations, 2)
        flows = dice.sample(sorted(true.get("flows", {}).items()), "flows" in true)
        changed = mutated({**true, "flows": dict(flows)}, dice, dice.choice((true, donor)))
        return check(json.dumps(changed, ensure_ascii=False), dice)

    assert {1, 2} <= fuzz(trial, 100)


def test_damaged_text(fuzz):
    def trial(dice):
        return check(damaged(dice.choice(TEXTS).encode(), dice).decode(errors="replace"), dice)

    assert len(fuzz(trial, 30)) > 1
