"""A reader who saves a page's files in an empty folder, and types its commands.

- A block whose first line is `# NAME.py` or `# NAME.yaml` goes into that file, after what is there.
  YAML with no name goes into `folkmoot.yaml`.
- In a `console` block, each command prints what follows it, if anything does. `…` stands for any
  text.
- A block whose first line is `# needs ...` cannot run here, and is only checked for its form.
- `offstage/PAGE` holds what the page leaves to the imagination. Its `model.py` scripts the server
  at `$MODEL_URL`.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml
from manual.pages import examples
from model_server import ModelServer
from stack import Stack, own_ports

from folkmoot.project import files, otlp

OFFSTAGE = Path(__file__).with_name("offstage")
TURN = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
LOOK = re.compile(
    r"cat |folkmoot (alerts|approve|audit|events|explain|show|standing|status|tasks)\b"
)
"""What a reader would type again, if the stack had not got that far."""
PATIENCE_SECONDS = 60


def follow(page, folder):
    """Return how many commands were typed."""
    save_files(page, folder)
    stack, ports = Stack(folder), own_ports("nats", "http", "grpc", otlp.HTTP, otlp.GRPC)
    files.save(stack.project.ports_file, ports)
    model = folder / "model.py"
    script = runpy.run_path(model)["answer"] if model.exists() else lambda request: "Hello"
    turns = [turn for each in examples("console", on=[page]) for turn in TURN.findall(each.text)]
    with ModelServer(script) as server:
        shell = Shell(
            folder,
            MODEL_URL=server.url,
            GATEWAY=f"http://127.0.0.1:{ports['http']}",
            GATEWAY_GRPC=f"127.0.0.1:{ports['grpc']}",
        )
        try:
            for command, shown in turns:
                shell.expect(command, shown)
        finally:
            stack.env = shell.env
            stack.cli("down")
    return len(turns)


def save_files(page, folder):
    if (OFFSTAGE / page.stem).exists():
        shutil.copytree(OFFSTAGE / page.stem, folder, dirs_exist_ok=True)
    for each in examples("yaml", on=[page]):
        if not each.needs:
            file = folder / (each.file or "folkmoot.yaml")
            before = yaml.safe_load(file.read_text()) if file.exists() else {}
            file.write_text(yaml.dump(merged(before, yaml.safe_load(each.text)), sort_keys=False))
    for each in examples("python", on=[page]):
        if not each.needs:
            with (folder / each.file).open("a") as file:
                print(each.text, file=file)


def merged(old, new):
    match old, new:
        case dict(), dict():
            return old | {key: merged(old.get(key), value) for key, value in new.items()}
        case list(), list():
            return old + new
    return new


class Shell:
    """Variables and the current folder last from one command to the next."""

    def __init__(self, folder, **settings):
        self.env = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
        self.env |= settings | {
            "PWD": str(folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTEST_ADDOPTS": "--disable-plugin-autoload -p asyncio --asyncio-mode auto",
        }
        self._kept = folder.with_suffix(".env")

    def expect(self, command, shown):
        """A command may fail only if the page shows what it then says."""
        pattern = re.compile(".*".join(map(re.escape, shown.split("…"))), re.S)
        give_up = time.monotonic() + (PATIENCE_SECONDS if LOOK.match(command) else 0)
        while True:
            code, printed = self._type(command)
            if pattern.fullmatch(printed.rstrip("\n") + "\n") if shown else code == 0:
                return
            assert time.monotonic() < give_up, f"$ {command}\n{printed}"
            time.sleep(0.5)

    def _type(self, command):
        ran = subprocess.run(
            ["bash", "-aco", "pipefail", f"trap 'env -0 > {self._kept}' EXIT\n{command}"],
            cwd=self.env["PWD"],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.env = dict(each.split("=", 1) for each in self._kept.read_text().split("\0")[:-1])
        return ran.returncode, ran.stdout
