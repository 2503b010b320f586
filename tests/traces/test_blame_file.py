import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import Fault, ModelServer, in_turn

from folkmoot.audit.foreign.heuristics import guess
from folkmoot.audit.foreign.reading import MAX_FILE_BYTES, read_run
from folkmoot.cli.auditing.foreign import blame_file
from folkmoot.cli.terminal import BAD_INPUT, exit_code
from folkmoot.project.folder import Project
from folkmoot.wire.errors import FolkmootError

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
public = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public data is not in {DATA}")

QUESTION = "How many cafés are there?"
LOG = {
    "question": QUESTION,
    "history": [
        {"role": "human", "content": QUESTION},
        {"role": "Planner (thought)", "content": "Look it up, then count."},
        {"role": "assistant", "name": "Finder", "content": "Here is the list."},
        {"role": "assistant", "name": "Zoë", "content": "print(len(cafes))"},
        {"role": "user", "name": "Computer_terminal", "content": "exitcode: 1 (execution failed)"},
        {"role": "assistant", "name": "Checker", "content": "Say seven."},
    ],
}


def span(number, parent=0, *, agent="", name="work", failed=False, trace=1):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(number),
        "status": {"code": 2 if failed else 0},
        "attributes": [{"key": "gen_ai.agent.name", "value": {"stringValue": agent}}],
    }


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def opinion(step):
    return json.dumps({"reason": "It is wrong.", "step": step})


@pytest.fixture
def blame(tmp_path, capsys):
    async def blame(content, model=None, project=None, *, as_json=True):
        path = tmp_path / "run.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        await blame_file(path, project, model, json=as_json)
        out = capsys.readouterr().out
        return json.loads(out) if as_json else out

    return blame


def named(report):
    return report["agent"], report["step"], report["judge"]


async def test_a_programs_failure_is_laid_on_the_agent_that_wrote_the_code(blame):
    assert named(await blame(LOG)) == ("Zoë", 3, "heuristics")
    assert "heuristics, with no model" in await blame(LOG, as_json=False)


async def test_with_no_failure_the_first_attempt_is_named_as_a_guess(blame):
    report = await blame(LOG["history"][:4])
    assert named(report) == ("Finder", 2, "heuristics")
    assert "guess" in report["reason"]


async def test_a_traces_failure_is_followed_to_its_source_past_one_that_a_retry_mended(blame):
    spans = [
        span(1, agent="boss", failed=True),
        span(2, 1, agent="finder", name="search", failed=True),
        span(3, 1, agent="finder", name="search"),
        span(4, 1, agent="payer", failed=True),
        span(5, 4, name="execute_tool pay", failed=True),
    ]
    lines = (json.dumps(otlp(each)) for each in [span(1, trace=2), *reversed(spans)])
    report = await blame("\n".join(lines).encode())
    assert named(report) == ("payer", 4, "heuristics")
    assert (int(report["span"], 16), int(report["trace"], 16), report["traces"]) == (5, 1, 2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
async def test_a_file_reads_the_same_however_it_was_saved(blame, encoding):
    text = json.dumps(LOG, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    assert await blame(text.encode(encoding)) == await blame(LOG)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "it is empty"),
        (b'{"history": [\n}', "line 2"),
        (json.dumps(LOG, ensure_ascii=False).encode("cp1252"), "not UTF-8"),
        (b"[" * 100_000, "nested"),
        ({"history": 3}, "`history` is not a list"),
        ({"history": [{"content": "Hi"}]}, "message 0 names no speaker"),
        ({"history": LOG["history"][:1]}, "no agent speaks"),
        (otlp(), "no spans"),
        (otlp({**span(1), "kind": []}), "not as OTLP defines it"),
        (otlp(span(1, 2), span(2, 1)), "its own ancestor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_file_is_refused_with_its_name_and_the_cause(blame, content, why):
    with pytest.raises(FolkmootError, match=rf"run\.json: .*{why}") as raised:
        await blame(content)
    assert exit_code(raised.value) == BAD_INPUT


def test_a_file_past_the_limit_is_not_parsed():
    with pytest.raises(FolkmootError, match="over 32 MiB"):
        read_run(bytes(MAX_FILE_BYTES + 1))


KEYS = [
    "history",
    "content",
    "role",
    "name",
    "resourceSpans",
    "scopeSpans",
    "spans",
    "attributes",
    "value",
    "status",
]
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.text(max_size=4) | st.sampled_from([span(1), *LOG["history"]]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(DOCUMENTS | DOCUMENTS.map(otlp))
def test_any_json_is_refused_or_blamed_on_an_agent(document):
    try:
        run = read_run(json.dumps(document).encode())
    except FolkmootError as error:
        assert exit_code(error) == BAD_INPUT
    else:
        assert run.steps[guess(run).step].part != "outside"


async def test_agents_text_cannot_drive_the_terminal(blame):
    assert "\x1b" not in await blame([{"name": "a\x1b[2J", "content": "\x1b[2J"}], as_json=False)


async def test_the_projects_default_model_judges_and_never_sees_the_labels(blame, tmp_path):
    labels = ("mistake_agent", "mistake_step", "mistake_reason", "ground_truth", "is_correct")
    with ModelServer(in_turn("No idea.", opinion(4), opinion(5))) as server:
        config = {"version": 1, "models": {"default": {"url": server.url}}}
        (tmp_path / "folkmoot.yaml").write_text(json.dumps(config))
        project = Project(tmp_path)
        report = await blame(LOG | dict.fromkeys(labels, "A LABEL"), project=project)
        assert (*named(report), report["model"]) == ("Checker", 5, "model", "scripted")
        assert named(await blame(LOG, "none", project))[2] == "heuristics"
        assert len(server.requests) == 3  # Neither prose nor a program's step is an answer.
        assert "Say seven." in json.dumps(server.requests)
        assert "A LABEL" not in json.dumps(server.requests)

        server.script = lambda body: Fault(401)
        assert named(await blame(LOG, project=project)) == ("Zoë", 3, "heuristics")
        with pytest.raises(FolkmootError, match="HTTP 401"):
            await blame(LOG, "default", project)


async def test_a_log_that_outgrows_the_window_is_judged_in_pages(blame, monkeypatch):
    def small(body):
        prompt = body["messages"][-1]["content"]
        if len(prompt) > 8000:
            return Fault(400, "The maximum context length is exceeded")
        steps = [json.loads(line) for line in prompt.splitlines() if line.startswith("{")]
        return opinion(max(steps, key=lambda step: step["text"].startswith("Oops"))["step"])

    log = [{"name": f"agent{n % 3}", "content": "So it goes. " * 100} for n in range(90)]
    log[61]["content"] = "Oops. " * 200
    monkeypatch.setenv("FOLKMOOT_JUDGE_KEY", "sesame")
    monkeypatch.setenv("FOLKMOOT_JUDGE_MODEL", "second")
    with ModelServer(small) as server:
        report = await blame(log, server.url)
    assert (*named(report), report["model"]) == ("agent1", 61, "model", "second")
    assert server.headers[0]["authorization"] == "Bearer sesame"


@public
async def test_opentelemetrys_own_example_loads(blame):
    report = await blame((DATA / "otlp" / "trace.json").read_bytes())
    assert (report["agent"], report["step"], report["span"]) == (
        "my.service",
        0,
        "eee19b7ec3c1b174",
    )


@public
def test_no_label_of_who_and_when_reaches_a_judge():
    paths = list(DATA.glob("who-and-when/*/*.json"))
    assert paths
    for path in paths:
        log = json.loads(path.read_bytes())
        bare = {"question": log["question"], "history": log["history"]}
        assert read_run(path.read_bytes()) == read_run(json.dumps(bare).encode())


@public
def test_the_heuristics_beat_the_constant_guess_at_naming_the_agent():
    script, subset = ROOT / "benchmarks" / "who_and_when.py", "algorithm-generated"
    command = [sys.executable, script, DATA / "who-and-when", "--subset", subset]
    _, ours, constant, _ = subprocess.check_output(command, text=True).splitlines()
    assert ("heuristics" in ours, "always" in constant) == (True, True)
    assert float(ours.split()[-4].rstrip("%")) > float(constant.split()[-4].rstrip("%"))
