"""One project, as `init` makes it, through the commands that a new user meets."""

import csv
import os
import pty
import signal
import subprocess
import sys

import pytest
from stack import Stack, until

WATCHED = """\
    import asyncio, os
    print("sorting", ticket.text)
    while ticket.text == "=refund 99" and not os.path.exists("go"):  # A file's last row.
        await asyncio.sleep(0.05)
    about_money ="""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    parent = tmp_path_factory.mktemp("first")
    assert Stack(parent).cli("init", "new project").code == 0
    agents = parent / "new project" / "agents.py"
    agents.write_text(agents.read_text().replace("    about_money =", WATCHED))
    with Stack(agents.parent) as stack:
        yield stack


def test_its_test_passes_and_it_has_no_mistake(stack):
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=stack.folder, check=False)
    assert (tested.returncode, stack.cli("check").code) == (0, 0)


def test_init_overwrites_nothing(tmp_path):
    result = Stack(tmp_path, agents="mine").cli("init")
    assert (result.code, "already has agents.py" in result.err) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_agents_are_listed_with_what_they_take(stack):
    agents = {each["name"]: each for each in stack.cli("agents", "--json").lines}
    assert sorted(agents) == ["sorter", "writer"]
    assert agents["sorter"]["skills"]["classify"]["input"]["required"] == ["text"]


def test_logs_are_narrowed_to_a_task_and_followed(stack):
    for word in ("one", "two"):
        stack.run("answer", {"text": word}, "--id", word)
    (line,) = stack.cli("logs", "--task", "one").out.splitlines()
    assert (line[:9], line[-11:]) == ("sorter | ", "sorting one")
    assert "Did you mean 'sorter'?" in stack.cli("logs", "sortr").err
    with stack.spawn("logs", "sorter", "--follow") as following:
        assert any("sorting two" in line for line in following.stdout)
        stack.run("answer", {"text": "three"})
        assert any("sorting three" in line for line in following.stdout)
        following.terminate()


def test_the_output_is_whole_after_a_resume_and_a_terminal_shows_progress(stack):
    stack.write("in.csv", "text\n" + "".join(f"=refund {n}\n" for n in range(100)))
    output = stack.folder / "out.csv"
    command = ("run", "answer", "--each", "in.csv", "--output", "out.csv")
    with stack.spawn(*command, "--concurrency", 1) as interrupted:
        until(lambda: output.exists() and b"billing" in output.read_bytes())
        interrupted.send_signal(signal.SIGINT)
    first = output.read_text().splitlines()[1]

    screen, terminal = pty.openpty()
    with stack.spawn(*command, stderr=terminal) as resumed:
        shown = b""
        while b"100 done" not in shown:
            shown += os.read(screen, 4096)
            if b"/100" in shown:
                stack.write("go", "")
        assert (resumed.wait(), resumed.stdout.read()) == (0, "")
    os.close(screen), os.close(terminal)
    assert b"resuming" in shown
    lines = output.read_text(encoding="utf-8-sig").splitlines()
    rows = [(row["input.text"], row["output.topic"]) for row in csv.DictReader(lines)]
    assert (lines[1], rows) == (first, [(f"'=refund {n}", "billing") for n in range(100)])
    assert stack.cli("run", "answer", "--each", "in.csv", "--output", "in.csv").code == 2
