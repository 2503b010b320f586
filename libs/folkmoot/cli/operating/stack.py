"""`up`, `down` and `provision`."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from folkmoot.cli.checking.check import model_mistakes
from folkmoot.cli.operating.local import LocalStack
from folkmoot.cli.operating.nats_binary import find_nats_server
from folkmoot.cli.operating.ports import choose_ports
from folkmoot.cli.operating.readiness import READY_FD, Readiness, await_report
from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.operating.status import gateway_addresses
from folkmoot.cli.terminal import UNREACHABLE, say, show_json
from folkmoot.flow.checks import check_flows
from folkmoot.project.authority import issue_keys
from folkmoot.project.folder import Project
from folkmoot.project.guarantee import guarantee
from folkmoot.project.provision import provision_bus
from folkmoot.project.tenancy import tenancy_of
from folkmoot.wire.errors import Code, FolkmootError

_DOWN_SECONDS = 40


def up(project: Project, *, detach: bool, reload: bool, json: bool) -> int:
    if detach:
        return _up_detached(project, [*["--reload"] * reload, *["--json"] * json])
    _refuse_half_restored(project)
    check_flows(project.document)
    for mistake in model_mistakes(project):
        raise mistake
    readiness, run = Readiness(), RunState(project)

    def announce(message: str) -> None:
        addresses = gateway_addresses(project)
        say(f"{message}. The gateway is at {addresses['http']}, and gRPC at {addresses['grpc']}.")
        if json:
            show_json({"processes": (run.load() or {}).get("processes", []), "gateway": addresses})
        if readiness.awaited:
            _leave_the_terminal(project)
        readiness.report()

    project.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with run.claim() as claimed:
        if claimed:
            nats_server = _nats_server(project)
            choose_ports(project)
            issue_keys(project)
            arrange_tls(project)
            stack = LocalStack(project, nats_server, run, reload=reload)
            asyncio.run(stack.run(lambda: announce("ready")))
            say("stopped")
            return 0
    while (state := run.load()) and not state["ready"]:
        time.sleep(0.1)
    if state is None:
        return UNREACHABLE
    announce("already running; `folkmoot apply` applies changes")
    return 0


def restoring(project: Project) -> Path:
    """It exists from a restore's first change to its last."""
    return project.state / "restoring"


def _refuse_half_restored(project: Project) -> None:
    if restoring(project).exists():
        remedy = "Let it finish, or run `folkmoot restore FILE --replace`."
        raise FolkmootError(Code.CONFLICT, "a restore has begun here, and has not ended", remedy)


def _nats_server(project: Project) -> Path | None:
    if project.runs_nats and tenancy_of(project):
        message = "this project has joined another's NATS, and FOLKMOOT_NATS_URL is not set"
        raise FolkmootError(Code.BAD_CONFIG, message, "Set it to those servers.")
    return find_nats_server(say) if project.runs_nats else None


def arrange_tls(project: Project) -> None:
    """Before any server starts. Clients never read the configuration, and go by the CA's file."""
    if project.config.tls:
        from folkmoot.project.ca import Ca

        Ca(project).renew()
    else:
        project.ca_file.unlink(missing_ok=True)


def _up_detached(project: Project, flags: list[str]) -> int:
    listening, reporting = os.pipe()
    command = [sys.executable, "-Pm", "folkmoot", "up", "-f", str(project.file)]
    supervisor = subprocess.Popen(
        [*command, *flags],
        stdin=subprocess.DEVNULL,
        env={**os.environ, READY_FD: str(reporting)},
        pass_fds=[reporting],
        start_new_session=True,
    )
    os.close(reporting)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return 0 if asyncio.run(await_report(listening)) else supervisor.wait() or UNREACHABLE
    except KeyboardInterrupt:
        supervisor.terminate()
        supervisor.wait()
        raise


def _leave_the_terminal(project: Project) -> None:
    with (project.logs / "supervisor.log").open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())


def down(project: Project) -> None:
    run = RunState(project)
    if (state := run.load()) is None:
        say("the stack is not running")
        return
    try:
        os.kill(state["supervisor"], signal.SIGTERM)
    except ProcessLookupError:  # It was killed, on a system where its children outlive it.
        for process in state["processes"]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process["pid"], signal.SIGTERM)
    give_up = time.monotonic() + _DOWN_SECONDS
    while run.load() or _exists(state["supervisor"]):
        if time.monotonic() > give_up:
            message = f"the supervisor, process {state['supervisor']}, does not stop"
            raise FolkmootError(Code.UNREACHABLE, message, "Kill it; nothing stored is lost.")
        time.sleep(0.05)
    say("stopped")


def _exists(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def provision(project: Project, what: str) -> None:
    _refuse_half_restored(project)
    check_flows(project.document)
    if what == "keys":
        issue_keys(project)
        arrange_tls(project)
    else:
        await provision_bus(project, wait=60)
        say(await guarantee(project))
    say(f"the {what} are made")
