"""`make demo`: answer the example's tickets with the commands that a user would type."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SETTINGS = ("TRIAGE_EXAMPLES", "MODEL_URL", "MODEL_NAME", "MODEL_API_KEY")


def short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path)


EXAMPLE = Path(__file__).parent
# Every command runs where the user stands, so that it can be pasted, and relative settings hold.
FOLKMOOT = [short(Path(sys.executable).with_name("folkmoot")), "-f", short(EXAMPLE)]


def main() -> None:
    status = subprocess.run([*FOLKMOOT, "status"], capture_output=True, check=False)
    was_running = status.returncode == 0
    if was_running:
        print("The stack is already running. It keeps its own settings, and is left running.")
    with contextlib.nullcontext() if was_running else stack():
        first, *_ = answer_tickets()
        run("explain", first)
        run("verify", first)
    suggest(first, was_running)


@contextlib.contextmanager
def stack() -> Iterator[None]:
    try:
        print("Starting NATS, the services and six agents. The first start downloads models.")
        run("up", "--detach")
        yield
    finally:
        # Neither a second Ctrl-C nor a closed terminal may keep the stack from stopping.
        for stop in STOPS:
            signal.signal(stop, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            print(f"\n$ {typed('down')}")
        subprocess.run([*FOLKMOOT, "down"], check=False)


def answer_tickets() -> list[str]:
    """Show each ticket as it is answered, and return the tasks' ids."""
    tasks = []
    arguments = ("run", "answer", "--each", short(EXAMPLE / "tickets.csv"), "--json")
    # One pipe for both, so that progress and errors keep their place among the tickets.
    with running(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for line in process.stdout:
            if line.startswith(b"{"):
                show_ticket(task := json.loads(line))
                tasks.append(task["task"])
            else:
                print(f"\n{line.decode().rstrip()}")
    return tasks


def show_ticket(task: dict[str, Any]) -> None:
    print()
    show("ticket", task["input"]["text"] if task["task"] else f"row {task['row']}")
    if task["state"] != "done":
        show(task["state"], task["error"])
        return
    answer = task["output"]
    show("intent", f"{answer['intent']}, with {answer['support']:.0%} of the vote")
    show("escalate", "yes, to a person" if answer["escalate"] else "no")
    show("reply", answer["reply"])
    refused = f"the approved text, as the checker refused the model's: {answer['reason']}"
    show("wording", "the model's, which passed" if answer["wording"] == "model" else refused)


def show(label: str, text: str) -> None:
    plain = "".join(each if each.isprintable() else " " for each in text)
    print(textwrap.fill(plain, 100, initial_indent=f"  {label:10}", subsequent_indent=" " * 12))


def suggest(task: str, was_running: bool) -> None:
    print("\nTry next:\n")
    if not was_running:
        # `MODEL_URL=... make demo` leaves nothing in the shell, so the settings are repeated.
        given = {name: value for name in SETTINGS if (value := os.environ.get(name))}
        if secret := [name for name, value in given.items() if may_be_secret(name, value)]:
            print(f"  (first export {' and '.join(secret)}, as for this run)")
        shown = [f"{name}={shlex.quote(given[name])}" for name in given if name not in secret]
        print(" ", *shown, typed("up", "--detach"))
    print(" ", typed("run", "answer", "--input", '{"text": "Someone stole my card"}'))
    print(" ", typed("show", task))
    print(" ", typed("status"))
    print(" ", typed("verify", "--all"))
    print(" ", typed("down"))
    print(f"\nThe agents and flows are in {short(EXAMPLE / 'folkmoot.yaml')}.")


def may_be_secret(name: str, value: str) -> bool:
    return name == "MODEL_API_KEY" or (name == "MODEL_URL" and ("@" in value or "?" in value))


def typed(*arguments: str) -> str:
    return shlex.join([*FOLKMOOT, *arguments])


def run(*arguments: str) -> None:
    with running(*arguments):
        pass


@contextlib.contextmanager
def running(*arguments: str, **pipes: Any) -> Iterator[Any]:
    """Show a command and run it. If it fails, it has said why, and the demo ends with its code."""
    print(f"\n$ {typed(*arguments)}")
    with subprocess.Popen([*FOLKMOOT, *arguments], **pipes) as process:
        try:
            yield process
            process.wait()
        finally:
            process.terminate()
            process.wait()
    if process.returncode:
        sys.exit(process.returncode)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for stop in STOPS:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        main()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
