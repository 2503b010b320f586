"""The platform's own spans."""

from folkmoot.archive.store import Archive
from folkmoot.project.folder import Project
from folkmoot.testing import Sandbox

SECRET = "my card is 4111"
CONFIG = """
version: 1
models: {default: {url: "http://model.invalid"}}
agents: {clerk: {run: "agents:clerk", owner: desk}}
flows: {serve: {steps: [{ask: help}]}}
"""
AGENTS = """
from folkmoot import Agent, Context, FolkmootError

clerk = Agent("clerk")

def look_up(words: str) -> str:
    raise LookupError(words)

@clerk.skill
async def help(words: str, ctx: Context):
    await ctx.step("note", lambda: {"error": words})
    return [await ctx.generate(words, tools=[look_up]), ctx.traceparent]

@clerk.skill
def crash(words: str):
    raise ValueError(words)

@clerk.skill
def decline(words: str):
    raise FolkmootError(words, words)
"""
CALL = {"name": "look_up", "arguments": f'{{"words": "{SECRET}"}}'}
SCRIPT = [
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": CALL}]},
    SECRET,
]


def attributes(span):
    return {each.key: each.value.ListFields()[0][1] for each in span.attributes}


async def test_spans_follow_the_conventions_and_hold_no_content(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    (tmp_path / "agents.py").write_text(AGENTS)
    async with Sandbox(tmp_path, models={"default": SCRIPT}) as moot:
        tasks = [await moot.run(name, SECRET) for name in ("serve", "clerk.crash", "clerk.decline")]
        for task in tasks:
            assert (await moot.verify(task.id)).trace.connected
        with Archive.open(Project(tmp_path).archive) as archive:
            served, [crashed], [declined] = (
                [each.span for each in archive.record(task.id).spans] for task in tasks
            )

    assert tasks[0].output[0] == SECRET
    assert not any(b"card" in each.SerializeToString() for each in (*served, crashed, declined))
    spans = {each.name: each for each in served}
    messaging = {"messaging.system": "nats", "messaging.operation.name": "process"}
    required = {
        "invoke_workflow serve": {"gen_ai.workflow.name": "serve", **messaging},
        "invoke_agent clerk": {"gen_ai.agent.name": "clerk", "folkmoot.skill": "help", **messaging},
        "chat default": {"gen_ai.provider.name": "openai", "gen_ai.request.model": "default"},
        "execute_tool look_up": {"gen_ai.tool.name": "look_up", "error.type": "tool_error"},
        "execute_tool note": {"gen_ai.tool.name": "note"},
    }
    assert spans.keys() == required.keys()
    for name, span in spans.items():
        wanted = {"gen_ai.operation.name": name.split()[0], **required[name]}
        assert attributes(span).items() >= wanted.items()
        assert (span.status.code == span.status.STATUS_CODE_ERROR) == ("error.type" in wanted)
    assert attributes(spans["chat default"])["gen_ai.usage.input_tokens"] > 0
    assert attributes(crashed)["error.type"] == "skill_failed"
    assert attributes(declined)["error.type"] == "_OTHER"

    job = spans["invoke_agent clerk"]
    assert tasks[0].output[1] == f"00-{job.trace_id.hex()}-{job.span_id.hex()}-01"
