import os
import re
import subprocess
import sys
from pathlib import Path

from manual.pages import ROOT, examples, save_files
from stack import Stack, own_ports

from folkmoot.project import files, otlp

PAGE = ROOT / "docs" / "tutorial.md"


def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    save_files(PAGE, tmp_path)
    stack = Stack(tmp_path)
    files.save(stack.project.ports_file, own_ports("nats", "http", "grpc", otlp.HTTP, otlp.GRPC))
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    session = "".join(each.text for each in examples("console", on=[PAGE]))
    turns = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M)
    assert len(turns) > 10
    try:
        for command, shown in turns:
            ran = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env=env,
                text=True,
                capture_output=True,
                check=False,
            )
            printed = ran.stdout + ran.stderr
            assert ran.returncode == 0, (command, printed)
            if shown:
                assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.S), (
                    printed
                )
    finally:
        stack.cli("down")
