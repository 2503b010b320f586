from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from manual.pages import examples

from folkmoot.flow.document import Document
from folkmoot.flow.json_schema import config_schema
from folkmoot.flow.steps import KINDS

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def editor():
    Draft202012Validator.check_schema(schema := config_schema())
    return Draft202012Validator(schema)


class AnySetting(dict):
    def get(self, name):
        return "http://127.0.0.1/" + "x" * 32 if "URL" in name else "x" * 32


def written_configurations():
    """The examples, and each block of YAML in the manual."""
    for file in sorted(ROOT.glob("examples/*/folkmoot.yaml")):
        yield file, file.read_text()
    for each in examples("yaml"):
        yield each.place, each.text if "version: 1" in each.text else f"version: 1\n{each.text}"


def test_an_editor_objects_to_nothing_that_the_examples_and_the_manual_show(editor):
    written = list(written_configurations())
    assert len(written) > 40
    for file, text in written:
        data = Document(str(file), text, AnySetting(), tolerant=True).data
        assert [each.json_path for each in editor.iter_errors(data)] == [], text


@pytest.mark.parametrize(
    "wrong",
    [
        {"flow": {}},
        {"agents": {"a": {"owner": "one", "replica": 2}}},
        {"flows": {"f": {"steps": [{"ask": "draft", "retries": 2}]}}},
        {"flows": {"f": {"steps": {"parallel": [{"aks": "draft"}]}}}},
        {"flows": {"f": {"steps": [{"review": "draft", "critic": {"ask": "a", "timeot": 1}}]}}},
        {"flows": {"f": {"steps": [{"vote": "classify", "method": "loudest"}]}}},
    ],
)
def test_an_editor_flags_a_misspelt_key_at_any_depth(editor, wrong):
    assert editor.is_valid({"version": 1})
    assert not editor.is_valid({"version": 1, **wrong})


def test_every_kind_of_step_is_offered_with_the_notes_on_its_keys():
    definitions = config_schema()["$defs"]
    steps = [definitions[each["$ref"].split("/")[-1]] for each in definitions["Step"]["anyOf"]]
    assert all(kind in step["required"] for kind, step in zip(KINDS, steps, strict=True))
    assert "power cut" in definitions["Nats"]["properties"]["sync"]["description"]
