"""A real stack in a folder of its own, driven through the command line as a user would."""

import asyncio
import functools
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

import folkmoot
from folkmoot.cli.operating.runstate import RunState
from folkmoot.host.member import join
from folkmoot.project import files, otlp
from folkmoot.project.folder import Project
from folkmoot.wire.subjects import OPERATOR, TASKS

COMMAND = [str(Path(sys.executable).with_name("folkmoot"))]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (line,) = self.lines
        return line


class Stack:
    """`with Stack(folder, config, agents="...") as stack` writes the files, and runs `up`."""

    def __init__(self, folder, config=None, env=None, **modules):
        self.folder = Path(folder)
        self.env = {**os.environ, **(env or {})}
        if config is not None:
            self.write("folkmoot.yaml", config)
        for name, source in modules.items():
            self.write(f"{name}.py", source)

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        self.cli("down")

    @property
    def project(self):
        return Project(self.folder)

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def up(self):
        # Stacks that start together could each find the same port free. `up` prefers these.
        if not (kept := self.project.ports_file).exists():
            files.save(kept, own_ports("nats", "http", "grpc", otlp.HTTP, otlp.GRPC))
        result = self.cli("up", "--detach")
        assert result.code == 0, result.err

    def spawn(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **pipes)

    def cli(self, *arguments):
        with self.spawn(*arguments) as process:
            try:
                out, err = process.communicate(timeout=600)
            except BaseException:  # The test's own time limit usually comes first.
                process.terminate()
                raise
        assert "Traceback" not in err, err
        return Result(process.returncode, out, err)

    def run(self, name, input, *flags):
        return self.cli("run", name, "--input", json.dumps(input), "--json", *flags).json

    def status(self):
        return self.cli("status", "--json").json

    def pids(self, name, state=None):
        processes = RunState(self.project).load()["processes"]  # As `status` has it, but sooner.
        return [
            each["pid"]
            for each in processes
            if each["name"] == name and state in (None, each["state"])
        ]

    def kill(self, name, number=signal.SIGKILL):
        """Signal the first process of that name, and return its pid."""
        pid = self.pids(name)[0]
        os.kill(pid, number)
        if number == signal.SIGSTOP:  # Its threads run on for a moment.
            until(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
        return pid

    def run_each_killing(self, name, file, victims, every):
        """Run a file, with kill -9 for the next victim each time that many more rows have begun."""

        async def run(report):
            async with join(self.project, OPERATOR, patience=60) as me:
                begun = await me.bus.end_of(TASKS)
                # With more rows at a time than lie between two kills, the kills would bunch up.
                flags = ("--each", file, "--concurrency", min(every // 2, 32), "--json")
                with self.spawn("run", name, *flags, stdout=report) as running:
                    for n, victim in enumerate(victims, 1):
                        while await me.bus.end_of(TASKS) < begun + n * every:
                            assert running.poll() is None, running.stderr.read()
                            await asyncio.sleep(0.02)
                        os.kill(self.pids(victim, "running")[0], signal.SIGKILL)
                    assert running.wait() == 0, running.stderr.read()

        with tempfile.TemporaryFile("w+") as report:
            asyncio.run(run(report))
            report.seek(0)
            return [json.loads(line) for line in report]

    def await_proof(self, tasks):
        """Until each verifies, as one trace. What a killed process held is a few seconds late."""

        def proved():
            lines = self.cli("verify", "--all", "--json").lines
            assert "invalid" not in {line["verdict"] for line in lines}
            whole = {line["task"] for line in lines if line["trace"] and line["trace"]["connected"]}
            return whole >= set(tasks)

        until(proved)

    def connect(self):
        return folkmoot.connect(self.folder)


def own_ports(*names):
    """A port for each name, from a range that no other worker, and no `up`, draws from."""
    return {name: next(_ports()) for name in names}


@functools.cache
def _ports():
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    mine = range(12_000 + worker, 20_000, workers)
    return itertools.cycle(random.sample(mine, len(mine)))


def until(condition, seconds=90):
    """The condition's first true value."""
    give_up = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert asked < give_up, "the condition never held"
        # A condition that starts a process must leave the cores to what it waits for.
        time.sleep(min(max(time.monotonic() - asked, 0.05), 1))
