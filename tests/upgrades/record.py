"""Record what this release stores, for every later one to open: `make release-fixtures`.

It runs a stack, stops it with tasks midway, and packs the project's folder. The keys are made for
the occasion and guard nothing.
"""

import asyncio
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from model_server import ModelServer, in_turn
from stack import Stack, until
from upgrades.surface import surface

HERE = Path(__file__).parent
ENDINGS = "tar.xz", "binpb", "api.json"
OF_THIS_MACHINE = ("logs", "run", "ports.json", "nats.conf", "access.conf", "__pycache__")
NOTICE = "Every key and token here was made for this test fixture. All are public: use none.\n"

ENDED = {
    "plain": ("plain", 3),
    "failed": ("refuse", None),
    "paid": ("payment", "spent"),
    "noted": ("note", "The spaniel is called Biscuit."),
}
MIDWAY = {
    # A task's id: what it runs, its input, the state that it is left in, and its output in the end.
    "doubt": ("payment", "cut short", "in_doubt", "found"),
    "approval": ("approval", 2, "waiting", "lead"),
    "event": ("event", 41, "waiting", {"order": 41}),
    "skill": ("skill", None, "running", ["rated skill", "Dear customer", 7, 25]),
    "vote": ("vote", 1, "running", [2, 1]),
    "branches": ("branches", None, "running", [1, 2, 3]),
    "review": ("review", 4, "running", 16),
    "holder": ("lease", 1, "running", 2),
    "claimant": ("lease", 0, "running", 1),
    "direct": ("rival.ponder", 5, "running", 6),
    "timer": ("timer", 6, "waiting", 36),
}
IN_SKILLS = Counter(["skill", "vote", "branches", "branches", "review", "holder", "direct"])


async def leave_midway(stack):
    async with stack.connect() as moot:
        ended = [await moot.run(name, input, id=id) for id, (name, input) in ENDED.items()]
        await moot.run("plain", 9, id="erased", subject="someone")
        await moot.publish("com.example.unheard", {"n": 1}, id="kept")
        for command in ("erase --subject someone", "export plain -o bundle.zip"):
            assert (done := stack.cli(*command.split())).code == 0, done.err

        for id, (name, input, state, _) in MIDWAY.items():
            await moot.submit(name, input, id=id)
            while (await moot.get(id)).state != state or stopped(stack)[id] < IN_SKILLS[id]:
                await asyncio.sleep(0.1)
    return {task.id: [task.state, task.output] for task in ended}


def stopped(stack):
    deeds = (stack.folder / "deeds").read_text().splitlines()
    return Counter(deed.removeprefix("stopped ") for deed in deeds if deed.startswith("stopped"))


def record(folder):
    with (
        ModelServer(in_turn("Dear customer", "7")) as model,
        Stack(folder, env={"MODEL_URL": model.url}) as stack,
    ):
        token = stack.cli("keys", "token", "shop", "--json").json["token"]
        ended = asyncio.run(leave_midway(stack))
        until(lambda: stack.cli("backup", "-o", "backup.zip").code == 0)
        due = time.time() + 120
    midway = {id: output for id, (*_, output) in MIDWAY.items()}
    facts = {"version": 1, "timer_due": due, "token": token, "ended": ended, "midway": midway}
    stack.write("release.json", json.dumps(facts))
    stack.write("THROWAWAY-KEYS.txt", NOTICE)


def portable(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if Path(member.name).name in OF_THIS_MACHINE else member


def record_api(file):
    """One name a line, so that a break that is meant can be struck out."""
    names = (f"{json.dumps(path)}: {json.dumps(how)}" for path, how in sorted(surface().items()))
    file.write_text('{"version": 1, "names": {\n' + ",\n".join(names) + "\n}}\n")


def main(name):
    state, image, api = (HERE / "releases" / f"{name}.{end}" for end in ENDINGS)
    if state.exists():
        sys.exit(f"{state} exists. What a release stored never changes, so give another name.")
    proto = HERE.parents[1] / "proto"
    subprocess.run(["buf", "build", proto, "--exclude-source-info", "-o", image], check=True)
    record_api(api)
    with tempfile.TemporaryDirectory() as scratch:
        record(folder := shutil.copytree(HERE / "project", Path(scratch, "project")))
        with tarfile.open(state, "x:xz") as packed:
            packed.add(folder, ".", filter=portable)
    print(f"{state}: {state.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else version("folkmoot"))
