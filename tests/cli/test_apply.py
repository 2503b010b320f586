import asyncio
import sys
import textwrap

import psutil
import pytest
from stack import Stack, until

CONFIG = """
    version: 1
    agents:
      solo: {run: "agents:solo", owner: team}
      bank: {run: "agents:bank", owner: team}
    flows:
      f: {steps: [{ask: name}]}
"""
AGENTS = """
    import asyncio, pathlib
    from folkmoot import Agent
    solo, bank, late = Agent("solo"), Agent("bank"), Agent("late")

    @solo.skill
    def name():
        return "first"

    @bank.skill
    async def pay(ctx):
        async def transfer():
            with open("paid", "a") as paid:
                paid.write("x")
            while not pathlib.Path("cleared").exists():
                await asyncio.sleep(0.05)
            return "receipt"
        return await ctx.step("transfer", transfer, once="the-payment")

    @late.skill
    def greet():
        return "hello"
"""
FAILING = """
    @solo.lifespan
    async def connect():
        raise OSError("no database")
        yield

    @bank.skill
    def phantom(): ...
"""


async def test_apply_changes_a_busy_stack_or_leaves_it_as_it_was(tmp_path):
    with Stack(tmp_path, CONFIG, agents=AGENTS) as stack:
        auditor, solo = stack.pids("auditor"), stack.pids("solo")

        stack.write("agents.py", AGENTS + FAILING)
        refused = stack.cli("apply")
        assert (refused.code, "solo cannot start: its lifespan failed" in refused.err) == (2, True)
        until(lambda: stack.pids("solo") == solo)
        agents = {each["name"]: each["skills"] for each in stack.status()["agents"]}
        assert list(agents["bank"]) == ["pay"]

        changed = CONFIG.replace('bank: {run: "agents:bank"', 'late: {run: "agents:late"')
        stack.write("folkmoot.yaml", changed + "      g: {steps: [{ask: greet}]}")
        stack.write("agents.py", AGENTS.replace("first", "the second"))
        async with stack.connect() as moot:
            await moot.submit("bank.pay", id="payment")
            until((tmp_path / "paid").exists)
            before = await moot.run("f")
            applying, answers = asyncio.create_task(asyncio.to_thread(stack.cli, "apply")), []
            while not applying.done():
                answers.append((await moot.run("f")).output)
                await asyncio.sleep(0.05)
            assert (applying.result().code, applying.result().err) == (0, "applied\n")
            assert set(answers) <= {"first", "the second"}
            assert (before.output, (await moot.run("f")).output) == ("first", "the second")
            assert (await moot.run("g")).output == "hello"

            (tmp_path / "cleared").touch()
            assert (await moot.wait("payment", timeout=20)).output == "receipt"
        assert (tmp_path / "paid").read_text() == "x"
        until(lambda: not stack.pids("bank"))
        assert stack.pids("auditor") == auditor
    assert stack.cli("apply").code == 3


def test_reload_outlives_a_broken_edit_and_applies_the_next(tmp_path):
    config = CONFIG.replace("bank: {", "# bank: {")
    stack = Stack(tmp_path, config, agents=AGENTS)
    with stack.spawn("up", "--reload") as up:
        try:
            assert any(line.startswith("ready") for line in up.stderr)
            stack.write("folkmoot.yaml", config.replace("steps", "stpes"))
            assert any("'stpes' is not a key" in line for line in up.stderr)
            stack.kill("solo")
            assert stack.run("solo.name", None)["output"] == "first"

            stack.write("agents.py", AGENTS.replace("first", "the second"))
            stack.write("folkmoot.yaml", CONFIG)
            assert "applied\n" in up.stderr
            assert stack.run("f", None)["output"] == "the second"
            assert stack.pids("bank")
        finally:
            up.terminate()


STAND_IN = """
    import http.server, sys, time
    ready_at = time.monotonic() + 0.5

    class Health(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            healthy = self.path == "/health" and time.monotonic() > ready_at
            if healthy:
                open("healthy", "w").close()
            self.send_response(200 if healthy else 503)
            self.end_headers()

    if "--too-large" in sys.argv:
        sys.exit("CUDA out of memory")
    port = int(sys.argv[sys.argv.index("--port") + 1])
    http.server.HTTPServer(("127.0.0.1", port), Health).serve_forever()
"""
SERVED = "version: 1\nmodels: {large: {vllm: some/model, args: [--enforce-eager]}}"


@pytest.fixture
def vllm(tmp_path):
    program = tmp_path / "stand-in"
    program.write_text(f"#!{sys.executable}\n{textwrap.dedent(STAND_IN)}")
    program.chmod(0o700)
    return program


def test_vllm_is_supervised_and_left_alone_unless_it_changes(tmp_path, vllm):
    with Stack(tmp_path, SERVED, {"FOLKMOOT_VLLM": str(vllm)}) as stack:
        assert (tmp_path / "healthy").exists()
        server = psutil.Process(*stack.pids("vllm_large"))
        command, port = " ".join(server.cmdline()), stack.project.port("vllm_large")
        assert f"serve some/model --host 127.0.0.1 --port {port}" in command
        assert command.endswith("--enforce-eager")
        assert server.environ()["VLLM_API_KEY"] not in command

        assert stack.cli("apply").code == 0
        assert stack.kill("vllm_large") == server.pid
        until(lambda: stack.pids("vllm_large") != [server.pid])

        stack.write("folkmoot.yaml", SERVED.replace("--enforce-eager", "--too-large"))
        refused = stack.cli("apply")
        assert (refused.code, "CUDA out of memory" in refused.err) == (2, True)
        assert psutil.Process(*stack.pids("vllm_large")).cmdline()[-1] == "--enforce-eager"


def test_a_missing_vllm_is_one_message(tmp_path):
    result = Stack(tmp_path, SERVED, {"FOLKMOOT_VLLM": str(tmp_path / "absent")}).cli("up")
    (line,) = result.err.splitlines()
    assert (result.code, "the `vllm` program is not installed" in line) == (2, True)
