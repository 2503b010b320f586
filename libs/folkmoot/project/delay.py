"""The delay proof that a stranger pays with: squarings in a class group, one after another.

The library is native code, so it runs in a process of its own. There a hostile proof can crash or
hang nothing else, and Ctrl-C ends a long one.
"""

import asyncio
import sys
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE

from folkmoot.identity.signing import id_of
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.content import digest
from folkmoot.wire.errors import Code, FolkmootError

_VERIFY_SECONDS = 10


def check_installed() -> None:
    if not find_spec("chiavdf"):
        message = "open enrolment needs chiavdf, which is not installed"
        raise FolkmootError(Code.BAD_CONFIG, message, "Install Folkmoot's `enrolment` extra.")


def challenge(owner_key: bytes, request: Signed) -> bytes:
    """Nobody knows the strangers' key before the invitation. The request has a name and keys."""
    return digest(b"folkmoot.v1.Delay\0", owner_key, id_of(request))


async def prove(challenge: bytes, squarings: int) -> str:
    if not (proof := await _run(challenge.hex(), str(squarings))):
        raise FolkmootError(Code.BAD_CONFIG, "chiavdf made no delay proof", "Install it again.")
    return proof


async def verifies(challenge: bytes, squarings: int, proof: str) -> bool:
    try:
        async with asyncio.timeout(_VERIFY_SECONDS):
            return await _run(challenge.hex(), str(squarings), proof) is not None
    except TimeoutError:
        return False


async def _run(*arguments: str) -> str | None:
    check_installed()
    command = sys.executable, "-P", str(Path(__file__).with_name("squaring.py")), *arguments
    child = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=DEVNULL)
    try:
        printed, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    return None if child.returncode else printed.decode().strip()
