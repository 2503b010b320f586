"""Each stated limit, with an input at it, just past it, or far past it.

`python -m fuzz.limits [--full]` tries each in a process of its own, under a cap on memory and on
CPU time, and prints a JSON line for it. A case makes its input, and returns the call to be capped.
"""

import json
import os
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from assembly import ROOT, Assembly, chain, signer
from court import zipped

from folkmoot import FolkmootError
from folkmoot.audit.bundle import verify_bundle
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.foreign.reading import read_run
from folkmoot.flow.review import review
from folkmoot.host.caller import task_id
from folkmoot.identity.trust import Trust
from folkmoot.project.folder import Project
from folkmoot.rows import read_rows
from folkmoot.v1.envelope_pb2 import INFORM, Envelope
from folkmoot.wire.content import unpack
from folkmoot.wire.event import from_batch, from_json

KIB, MIB = 2**10, 2**20
OK, LARGE, MALFORMED, CONFIG, INPUT = "ok", "too_large", "malformed", "bad_config", "invalid_input"
EVENT = {"specversion": "1.0", "id": "1", "source": "/", "type": "t"}


@dataclass(frozen=True)
class Case:
    outcome: str
    prepare: Callable
    costly: bool = False
    mebibytes: int = 256
    seconds: int = 10


def nested(depth):
    return b"[" * depth + b"]" * depth


def file_of(data, name="input"):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return Path(name)


def content(data):
    return partial(unpack, data)


def envelope(**fields):
    (trust := Trust(ROOT)).admit(chain("ann", "one"))
    return partial(trust.message, signer("ann", "one").sign(Envelope(**fields), b"1"))


def event(**attributes):
    return partial(from_json, EVENT | attributes)


def batch(count, data=None):
    return partial(from_batch, json.dumps([EVENT | {"data": data}] * count).encode())


def configuration(text):
    def check():
        document = project.read(tolerant=True)
        for mistake in (*document.mistakes, *review(document, {})):
            raise mistake

    project = Project(file_of(f"version: 1\n{text}", "folkmoot.yaml"))
    return check


def returning(value):
    return configuration(f"flows: {{f: {{steps: {{wait: 1s}}, return: {value}}}}}")


def aliases(levels):
    lists = (f"&a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels))
    return returning(f"[&a0 [x], {', '.join(lists)}]")


def flow(steps, input=None):
    def run():
        ending = Assembly({"f": {"steps": steps}}, {"ann": ("one", {"echo": len})}).run("f", input)
        if ending.envelope.performative != INFORM:
            raise ending.error()

    return run


def bundle(members):
    return partial(verify_bundle, zipped(members, zipfile.ZIP_DEFLATED), ROOT)


def rows(data, name="input"):
    def read():
        for row in read_rows(path):
            if row.problem:
                raise FolkmootError(INPUT, row.problem)

    path = file_of(data, name)
    return read


def workbook(size):
    parts = {"[Content_Types].xml": b"", "xl/workbook.xml": b" " * size}
    return rows(zipped(parts, zipfile.ZIP_DEFLATED), "input.xlsx")


def costly(outcome, prepare, **caps):
    return Case(outcome, prepare, costly=True, **caps)


SKIPPED = {"ask": "echo", "if": False}
CASES = {
    "content of 512 KiB": Case(OK, lambda: content(b'"%s"' % (b"x" * (512 * KIB - 2)))),
    "content of a byte more": Case(LARGE, lambda: content(b'"%s"' % (b"x" * (512 * KIB - 1)))),
    "content of 170,000 lists": Case(OK, lambda: content(b"[%s[]]" % (b"[]," * 170_000))),
    "content 64 deep": Case(OK, lambda: content(nested(64))),
    "content 65 deep": Case(LARGE, lambda: content(nested(65))),
    "content 250,000 deep": Case(MALFORMED, lambda: content(nested(250_000))),
    "a number of 65 bits": Case(INPUT, lambda: content(b"%d" % 2**64)),
    "a number of 500,000 digits": Case(MALFORMED, lambda: content(b"9" * 500_000)),
    "an envelope of 500,000 causes": Case(OK, lambda: envelope(causes=[b""] * 500_000)),
    "an envelope over 1 MiB": Case(LARGE, lambda: envelope(causes=[bytes(MIB)])),
    "a name of 1,024": Case(OK, lambda: envelope(task="x" * 1024)),
    "a name of 1,025": Case(LARGE, lambda: envelope(task="x" * 1025)),
    "a task's id of 256": Case(OK, lambda: partial(task_id, "x" * 256)),
    "a task's id of 257": Case(INPUT, lambda: partial(task_id, "x" * 257)),
    "an attribute of 4,096": Case(OK, lambda: event(subject="x" * 4096)),
    "an attribute of 4,097": Case(MALFORMED, lambda: event(subject="x" * 4097)),
    "40,000 attributes": Case(OK, lambda: event(**{f"a{n}": 1 for n in range(40_000)})),
    "a batch of 1,000": Case(OK, lambda: batch(1000, "x" * 4000)),
    "a batch of 1,001": Case(MALFORMED, lambda: batch(1001)),
    "a batch over 4 MiB": Case(LARGE, lambda: batch(9, "x" * 500 * KIB)),
    "a configuration over 1 MiB": Case(CONFIG, lambda: configuration("#" * MIB)),
    "a configuration 100,000 deep": costly(CONFIG, lambda: returning("[" * 100_000)),
    "99,000 values": costly(OK, lambda: returning(f"[{'1,' * 99_000}]"), seconds=30),
    "500,000 values": costly(CONFIG, lambda: returning(f"[{'1,' * 500_000}]")),
    "a billion values by aliases": costly(CONFIG, lambda: aliases(11)),
    "an alias of itself": Case(CONFIG, lambda: returning("&a [*a]")),
    "5,000 wrong flows": costly(
        CONFIG, lambda: configuration("flows:\n" + "".join(f" f{n}: 1\n" for n in range(5000)))
    ),
    "an expression 10,000 deep": Case(
        CONFIG, lambda: returning(f"'${{{'(' * 10_000}1{')' * 10_000}}}'")
    ),
    "an expression of 100,000 terms": Case(CONFIG, lambda: returning(f"'${{{'1+' * 100_000}1}}'")),
    "an expression of 8,192": Case(OK, lambda: returning(f"'${{{'1+' * 4095}10}}'")),
    "an expression of 8,192 brackets": Case(
        CONFIG, lambda: returning(f"'${{{'(' * 4095}10{')' * 4095}}}'")
    ),
    "an expression of 100,000 quotes": Case(
        CONFIG, lambda: returning("'${\"" + '\\"' * 100_000 + "}'")
    ),
    "100,000 unclosed settings": Case(CONFIG, lambda: returning(f"'{'${env:A:-' * 100_000}'")),
    "parallel over 100,001": Case(
        LARGE, lambda: flow({"parallel": {"ask": "echo"}, "over": "${input}"}, [0] * 100_001)
    ),
    "20,001 steps without a word": costly(
        LARGE, lambda: flow({"parallel": {"steps": SKIPPED}, "over": "${input}"}, [0] * 20_001)
    ),
    "a step that sends over 6 MiB": Case(
        LARGE, lambda: flow({"parallel": [{"ask": "echo"}] * 13}, "x" * 500 * KIB)
    ),
    "a bundle of 65 files": Case(LARGE, lambda: bundle({f"{n}": 1 for n in range(65)})),
    "a bundle 129 deep": Case(LARGE, lambda: bundle({"manifest.json": nested(129)})),
    "a bundle a million deep": Case(LARGE, lambda: bundle({"manifest.json": nested(10**6)})),
    "a bundle that unpacks to 257 MiB": costly(
        LARGE, lambda: bundle({"manifest.json": bytes(257 * MIB)})
    ),
    "a bundle that unpacks to 256 MiB": costly(
        OK, lambda: bundle({"manifest.json": b" " * (256 * MIB)}), mebibytes=1024
    ),
    "a bundle of 10 million values": costly(
        OK,
        lambda: bundle({"manifest.json": b"[%s0]" % (b"{}," * 4_999_999)}),
        mebibytes=1024,
        seconds=30,
    ),
    "a bundle of more values": costly(
        LARGE, lambda: bundle({"manifest.json": b"[%s0]" % (b"0," * 10**7)})
    ),
    "a checkpoint of 64 KiB": Case(
        MALFORMED, lambda: partial(Checkpoint.claimed, f"a\n1\n{'A' * 43}=\n\n— a {'A' * 65_000}")
    ),
    "a cell of 512 KiB": Case(OK, lambda: rows("text\n" + "x" * 512 * KIB)),
    "a cell of a byte more": Case(INPUT, lambda: rows("text\n" + "x" * (512 * KIB + 1))),
    "a line of 300 MiB": costly(INPUT, lambda: rows(b"text\n" + b"x" * 300 * MIB)),
    "a JSON document over 64 MiB": costly(
        INPUT, lambda: rows(b"[\n" + b'{"a": 1},\n' * 7 * MIB), mebibytes=512
    ),
    "a workbook that unpacks to 257 MiB": costly(INPUT, lambda: workbook(257 * MIB)),
    "a trace over 32 MiB": Case(LARGE, lambda: partial(read_run, bytes(32 * MIB + 1))),
    "a trace a million deep": Case(LARGE, lambda: partial(read_run, nested(10**6))),
}


def capped(case):
    call, me = case.prepare(), psutil.Process()
    began = time.process_time()
    room = me.memory_info().vms + case.mebibytes * MIB
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (int(began) + 1 + case.seconds,) * 2)
    try:
        call()
        outcome, said = OK, ""
    except FolkmootError as error:
        outcome, said = error.code, str(error)
    except BaseException as error:
        outcome, said = type(error).__name__, str(error)
    return {
        "outcome": outcome,
        "said": said[:200],
        "seconds": round(time.process_time() - began, 2),
    }


def main(full):
    import cel  # noqa: F401  Once, and not in each child.

    for name, case in CASES.items():
        if case.costly and not full:
            continue
        with tempfile.TemporaryDirectory() as folder:
            if not (child := os.fork()):
                os.chdir(folder)
                print(json.dumps({"case": name, **capped(case)}), flush=True)
                os._exit(0)
            if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                print(json.dumps({"case": name, "outcome": f"died with {code}"}), flush=True)


if __name__ == "__main__":
    main("--full" in sys.argv)
