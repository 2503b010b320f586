import resource
import signal
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from stack import Stack, until

CONFIG = """
    version: 1
    agents:
      solo: {run: "agents:solo", owner: team}
    flows:
      f: {steps: [{ask: name}]}
"""
AGENTS = """
    import pathlib, subprocess
    from folkmoot import Agent
    solo = Agent("solo")

    @solo.skill
    def name():
        subprocess.Popen(["sleep", "600"])
        return pathlib.Path.cwd().name
"""


def processes_in(folder):
    found = psutil.process_iter(["cwd", "status"])
    return [p for p in found if p.info["cwd"] == str(folder) and p.info["status"] != "zombie"]


def read_until(process, words):
    assert any(words in line for line in process.stderr)


@pytest.mark.parametrize(
    ("config", "agents", "message"),
    [
        (CONFIG.replace("owner", "onwer"), AGENTS, "folkmoot.yaml:3: agents.solo.onwer:"),
        (CONFIG.replace("ask: name", "ask: nme"), AGENTS, "no agent offers 'nme'. Did you mean"),
        (CONFIG.replace(":solo", ":sol"), AGENTS, "no Agent called 'sol'. Did you mean 'solo'?"),
        (CONFIG, "x = 1\n1 / 0", "ZeroDivisionError: division by zero (agents.py:2)"),
        (CONFIG, "import os; os._exit(7)", "solo exited with 7 as it started"),
    ],
    ids=["key", "skill", "object", "import", "crash"],
)
def test_a_project_that_cannot_start_says_why_and_leaves_nothing(tmp_path, config, agents, message):
    result = Stack(tmp_path, config, agents=agents).cli("up", "--detach")
    errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
    assert (result.code, len(errors)) == (2, 1)
    assert message in errors[0]
    assert processes_in(tmp_path) == []


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        config = f"{CONFIG}    services: {{gateway: {{http: {port}}}}}"
        result = Stack(tmp_path, config, agents=AGENTS).cli("up")
    assert (result.code, result.err) == (
        2,
        f"error: port {port} cannot be used: address already in use. "
        "Free it, or change services.gateway.http.\n",
    )


def test_a_folder_without_a_project_is_named(tmp_path):
    result = Stack(tmp_path).cli("status")
    assert (result.code, f"no folkmoot.yaml in {tmp_path}" in result.err) == (2, True)


def assert_unreachable(stack):
    for command in (["status"], ["run", "f", "--input", "1"], ["show", "x"], ["tasks"]):
        result = stack.cli(*command)
        assert (result.code, len(result.err.splitlines())) == (3, 1)
        assert "folkmoot up" in result.err


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    stack = Stack(tmp_path, CONFIG, agents=AGENTS)
    assert_unreachable(stack)
    with stack.spawn("up") as up:
        try:
            read_until(up, "ready")
            assert stack.run("f", None)["state"] == "done"
            listening = [c for p in processes_in(tmp_path) for c in p.net_connections()]
            hosts = {c.laddr.ip.removeprefix("::ffff:") for c in listening if c.status == "LISTEN"}
            assert hosts == {"127.0.0.1"}
        finally:
            up.send_signal(signal.SIGINT)
        assert (up.communicate()[1], up.returncode) == ("stopped\n", 0)
    until(lambda: not processes_in(tmp_path))
    assert_unreachable(stack)


@pytest.mark.parametrize(
    ("flags", "number"),
    [([], signal.SIGINT), (["--detach"], signal.SIGINT), ([], signal.SIGKILL)],
    ids=["interrupted", "detached", "killed"],
)
def test_stopping_in_the_middle_of_start_up_leaves_nothing(tmp_path, flags, number):
    slow = "import pathlib, time; pathlib.Path('importing').touch(); time.sleep(600)"
    with Stack(tmp_path, CONFIG, agents=slow).spawn("up", *flags) as up:
        until((tmp_path / "importing").exists)
        up.send_signal(number)
        assert "Traceback" not in up.communicate()[1]
    until(lambda: not processes_in(tmp_path))


def test_two_projects_do_not_collide(tmp_path, stack):
    with Stack(tmp_path, CONFIG, agents=AGENTS) as other:
        named = stack.cli("run", "f", "--input", "1", "--json", "-f", tmp_path / "folkmoot.yaml")
        assert named.json["output"] == tmp_path.name
        assert stack.cli("run", "f", "--input", "1").code == 2
        before = other.status()
        assert "already running" in other.cli("up", "--detach").err
        assert other.status()["processes"] == before["processes"]
        assert before["gateway"] != stack.status()["gateway"]


def test_spans_reach_the_users_collector_even_if_it_is_busy_at_first(tmp_path):
    spans, answers = [], iter([503])

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if (status := next(answers, 200)) == 200 and self.path == "/v1/traces":
                for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                    spans.extend(group.scope_spans[0].spans)
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
        with Stack(tmp_path, CONFIG, env, agents=AGENTS) as stack:
            stack.run("f", None)
            until(lambda: len(spans) == 2)
        collector.shutdown()
    skill, flow = sorted(spans, key=lambda span: span.name)
    assert (flow.name, skill.name) == ("invoke_workflow f", "invoke_agent solo")
    assert flow.parent_span_id == b""
    assert (skill.trace_id, skill.parent_span_id) == (flow.trace_id, flow.span_id)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_the_supervisor_restarts_an_agent_while_it_can_write_nothing(tmp_path):
    with Stack(tmp_path, CONFIG, agents=AGENTS) as stack:
        supervisor = psutil.Process(stack.pids("solo")[0]).parent()
        before = set(supervisor.children())
        supervisor.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        stack.kill("solo")
        (new,) = until(lambda: set(supervisor.children()) - before)
        new.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        supervisor.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        until(lambda: stack.pids("solo", "running") == [new.pid])
        assert stack.run("f", None)["state"] == "done"
        assert not list(stack.project.state.glob("run/.*"))
