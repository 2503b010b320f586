import pytest

from folkmoot.cli.checking.check import find_mistakes
from folkmoot.project.folder import Project
from folkmoot.wire.errors import FolkmootError

FLOW = "flows: {f: {steps: [{id: r, ask: memory.%s, with: %s}], return: '${steps.r.%s}'}}"
SKILL = "agents: {a: {owner: o, skills: {s: {rules: [{then: '${%s}'}], %s}}}}"


def project(folder, text):
    (folder / "folkmoot.yaml").write_text(f"version: 1\n{text}")
    return folder


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (FLOW % ("recall", "{query: x}", "text"), "Add `memory: {}`"),
        ("memory:\n" + FLOW % ("recal", "{query: x}", "text"), "Did you mean 'recall'?"),
        ("memory:\n" + FLOW % ("recall", "{tokens: 50}", "text"), "query"),
        ("memory:\n" + FLOW % ("recall", "{query: x}", "txet"), "Did you mean 'text'?"),
        ("memory: {access: {support: {read: [a]}}}", "is no scope"),
        (
            "memory: {access: {'team:o': {read: [fl0w]}}}\nflows: {flow: {steps: {value: 1}}}",
            "'flow'",
        ),
        ("memory: {quotas: {a: 1GB}}\n" + SKILL % ("1", "description: d"), "none called 'a'"),
        (SKILL % ("recalled", "recall: {query: x}"), "Add `memory: {}`"),
        (
            "memory:\n" + SKILL % ("recalled", "history: {conversation: c}"),
            "'recalled' is not known",
        ),
        ("memory:\n" + SKILL % ("1", "remember: {text: x, skope: team}"), "Did you mean 'scope'?"),
    ],
)
async def test_check_names_the_mistake(tmp_path, monkeypatch, text, said):
    async def nothing_to_import(project):
        return {name: {} for name in project.config.agents}, []

    monkeypatch.setattr("folkmoot.cli.checking.check.take_inventory", nothing_to_import)
    mistakes = await find_mistakes(Project(project(tmp_path, text)))
    assert said in str(mistakes[0])


async def test_keywords_alone_are_never_a_fallback(tmp_path, office, monkeypatch):
    monkeypatch.setattr("folkmoot.project.memory.find_spec", lambda name: None)
    (mistake,) = await find_mistakes(Project(project(tmp_path, "memory:")))
    assert "`memory` extra" in str(mistake)
    with pytest.raises(FolkmootError, match="embeddings need fastembed"):
        async with office(tmp_path):
            pass


async def test_a_project_without_memory_runs_none_and_says_so(tmp_path, office):
    async with office(project(tmp_path, "")) as moot:
        failed = await moot.run("memory.recall", {"query": "x"})
        assert "Add `memory: {}`" in str(failed.error)
        assert not {"FACTS", "JOURNAL_memory"} & moot._stack.broker.streams.keys()
