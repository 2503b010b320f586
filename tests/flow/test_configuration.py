import pytest

from folkmoot import FolkmootError
from folkmoot.flow.checks import check_flows, check_skills
from folkmoot.flow.document import Document
from folkmoot.flow.expressions import render
from folkmoot.project.folder import Project


def load(text, **settings):
    document = Document("f.yaml", f"version: 1\n{text}", settings)
    check_flows(document)
    check_skills(document, {"writer": ["draft"]})
    return document


def flow(*steps):
    return "flows:\n  f:\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agnets: {}", "f.yaml:2: agnets: 'agnets' is not a key here. Did you mean 'agents'?"),
        ("agents:\n  a: {run: 'm:a'}", "f.yaml:3: agents.a: `owner` is missing"),
        ("agents:\n  a: {run: m.py, owner: o}", "f.yaml:3: agents.a: `run` is module:object"),
        ("agents:\n  a.b: {run: 'm:a', owner: o}", "f.yaml:3: agents.a.b: 'a.b' cannot be used"),
        ("agents:\n  monitor: {run: 'm:a', owner: o}", "'monitor' is the platform's own"),
        ("agents:\n  a: {run: 'm:a', owner: folkmoot}", "'folkmoot' is the platform's own"),
        ("agents:\n  a: {}\n  a: {}", "f.yaml:4: agents.a: this key is given twice"),
        ("agents: [a]", "f.yaml:2: agents: this should be a map"),
        ("agents:\n\ta: 1", "f.yaml:3: this is not YAML"),
        ("models: {m: {url: '${env:URL}'}}", "f.yaml:2: models.m.url: the setting URL is not set"),
        ("models: {m: {name: x}}", "a model needs `url`, `vllm` or `local`"),
        ("triggers: [{event: e, flow: f}]", "triggers[0].flow: there is no flow 'f'"),
        ("a: &a [*a]", "goes past 64 levels"),
        (
            flow("{aks: draft}"),
            "f.yaml:5: flows.f.steps[0]: this step is of no known kind. Did you",
        ),
        ("flows: {f: {steps: draft}}", "flows.f.steps[0]: a step is a map, such as {ask: draft}"),
        (flow("{ask: draft, vote: draft}"), "both ask and vote"),
        (flow("{ask: draft}", "{ask: draft, retyr: 1}"), "f.yaml:6: flows.f.steps[1].retyr:"),
        (flow("{ask: draft, timeout: soon}"), "'soon' is no duration"),
        (flow("{ask: darft}"), "f.yaml:5: flows.f.steps[0].ask: no agent offers 'darft'. Did you"),
        (flow("{vote: draft, ties: [nobody]}"), "there is no owner 'nobody'"),
        (flow("{ask: draft, with: '${inptu}'}"), "'inptu' is not known here. Did you mean 'input'"),
        (flow("{ask: draft, with: '${1 +}'}"), "flows.f.steps[0].with: ${1 +} is not CEL"),
        (flow("{ask: draft, if: 'input.n > 1'}"), "a condition is written"),
        (flow("{id: a, ask: draft}", "{id: a, ask: draft}"), "another step is called 'a'"),
        (
            flow("parallel: [{id: a, ask: draft}, {ask: draft, with: '${steps.a}'}]"),
            "flows.f.steps[0].parallel[1].with: no step called 'a' has ended by then",
        ),
        (flow("{ask: draft}") + "    input: {text: str}", "text has the type 'str'"),
        (flow("{ask: draft}") + "    input: {$ref: '#/nope'}", "leads nowhere"),
        (flow("{wait: soon}"), "'soon' is no duration"),
        (flow("{wait: '2030-01-01T00:00'}"), "has no time zone"),
        (flow("{ask: draft, with: '${item}'}"), "'item' is not known here"),
        (flow("{approve: leads, escalate: heads}"), "`escalate` needs a `timeout`"),
        (flow("{approve: leeds}") + "groups: {leads: [ana]}", "Did you mean 'leads'?"),
        (flow("{ask: draft}") + "    coordinator: ours", "there is no coordinator 'ours'"),
        (flow("{ask: draft}") + "    input: {type: thing}", "this is no JSON Schema"),
    ],
)
def test_a_mistake_is_told_with_its_line_and_a_remedy(text, message):
    with pytest.raises(FolkmootError) as refused:
        load(text)
    assert refused.value.code == "bad_config"
    assert message in str(refused.value)


def test_aliases_that_multiply_are_refused():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(9)]
    with pytest.raises(FolkmootError, match="100,000 values"):
        load("\n".join(["a0: &a0 x", *levels]))


def test_words_and_dates_stay_text():
    document = load(flow("{ask: draft, with: [no, on, 1:30, 2024-01-02, 007, 7, 1.5, true, '7']}"))
    written = ["no", "on", "1:30", "2024-01-02", "007", 7, 1.5, True, "7"]
    assert document.config.flows["f"].steps[0].with_ == written


def test_a_setting_has_a_default_and_is_never_evaluated():
    document = load(flow("{ask: draft, with: ['${env:A}', '${env:B:-none}']}"), A="${1 + 1}")
    assert render(document.config.flows["f"].steps[0].with_, {}) == ["${1 + 1}", "none"]


def test_a_models_key_is_not_in_its_repr():
    config = load("models: {m: {url: 'http://localhost', api_key: hunter2}}").config
    assert "hunter2" not in repr(config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_reads_alike_however_an_editor_saved_it(tmp_path, encoding):
    text = "version: 1\r\n" + flow("{ask: draft, with: café}").replace("\n", "\r\n")
    (tmp_path / "folkmoot.yaml").write_bytes(text.encode(encoding))
    assert Project(tmp_path).config.flows["f"].steps[0].with_ == "café"
