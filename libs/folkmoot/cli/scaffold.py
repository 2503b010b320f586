"""`init`: a small project that works, with no model."""

import json
import os
import shlex
from pathlib import Path

from folkmoot.cli.terminal import say
from folkmoot.flow.json_schema import config_schema
from folkmoot.project.folder import CONFIG_NAME
from folkmoot.wire.errors import Code, FolkmootError

_CONFIG = """\
# yaml-language-server: $schema=folkmoot.schema.json
version: 1

# For skills that call `ctx.generate`, name any OpenAI-compatible server:
# models:
#   default: {url: "${env:MODEL_URL}", name: my-model}

agents:
  sorter: {run: "agents:sorter", owner: support}
  writer: {run: "agents:writer", owner: support}

flows:
  answer:
    input: {text: string}
    steps:
      - {id: sorted, ask: classify, with: {text: "${input.text}"}}
      - {id: reply, ask: draft, with: "${steps.sorted}", retry: 2, timeout: 30s}
    return: {topic: "${steps.sorted.topic}", reply: "${steps.reply.text}"}
"""

_AGENTS = '''\
from typing import Literal

from pydantic import BaseModel

from folkmoot import Agent


class Ticket(BaseModel):
    text: str


class Sorted(BaseModel):
    topic: Literal["billing", "general"]


class Reply(BaseModel):
    text: str


sorter = Agent("sorter")
writer = Agent("writer")


@sorter.skill
async def classify(ticket: Ticket) -> Sorted:
    """Say which team a ticket is for."""
    about_money = any(word in ticket.text.lower() for word in ("charge", "invoice", "refund"))
    return Sorted(topic="billing" if about_money else "general")


@writer.skill
async def draft(ticket: Sorted) -> Reply:
    """Write a first reply."""
    return Reply(text=f"Thank you. Our {ticket.topic} team will write to you today.")
'''

_TEST = """\
import asyncio
from pathlib import Path

from folkmoot.testing import Sandbox


async def answer(text):
    async with Sandbox(Path(__file__).parent) as moot:
        return await moot.run("answer", {"text": text})


def test_a_ticket_about_money_goes_to_billing():
    task = asyncio.run(answer("I was charged twice"))
    assert task.state == "done", task.error
    assert task.output["topic"] == "billing"
"""

_NEXT = (
    "pytest",
    "folkmoot up --detach",
    """folkmoot run answer --input '{"text": "I was charged twice"}'""",
    "folkmoot down",
)


def schema() -> str:
    return json.dumps(config_schema(), indent=1) + "\n"


def init(folder: Path) -> None:
    files = {CONFIG_NAME: _CONFIG, "agents.py": _AGENTS, "test_answer.py": _TEST}
    files["folkmoot.schema.json"] = schema()
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        message = f"{folder.resolve()} already has {', '.join(taken)}"
        raise FolkmootError(Code.CONFLICT, message, "Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    say(f"made {', '.join(files)}. Next:")
    for command in [f"cd {shlex.quote(str(folder))}"] * (folder != Path()) + list(_NEXT):
        say(f"  {command}")
