"""What goes wrong. Each fault is a function that returns once its cause has been taken away."""

import asyncio
import os
import signal
from functools import partial

from chaos import disk

SERVICES = "coordinator", "negotiator", "monitor", "auditor", "gateway", "memory", "registrar"
WORKERS = "clerk", "rival"
LEADERS = "MESSAGES", "JOURNAL_coordinator", "JOURNAL_clerk", "TASKS", "meta"


def pid_of(world, dice, name):
    name = dice.choice(WORKERS) if name == "worker" else name
    return dice.choice([each["pid"] for each in world.processes() if each["name"] == name])


async def leader(world, dice):
    return await asyncio.to_thread(world.cluster.leader, dice.choice(LEADERS))


async def outlast(dice):
    """Some outages are shorter than the four seconds after which a delivery moves on."""
    await asyncio.sleep(dice.uniform(1, 6))


async def kill(name, world, dice):
    os.kill(pid_of(world, dice, name), signal.SIGKILL)


async def freeze(name, world, dice):
    pid = (await leader(world, dice)).process.pid if name == "node" else pid_of(world, dice, name)
    os.kill(pid, signal.SIGSTOP)
    try:
        await outlast(dice)
    finally:
        os.kill(pid, signal.SIGCONT)


async def kill_node(world, dice):
    (node := await leader(world, dice)).kill()
    await outlast(dice)
    await asyncio.to_thread(node.start)


async def partition(world, dice):
    """A leader loses the other nodes, and keeps its clients."""
    name = (await leader(world, dice)).folder.name
    cut = [relay.whole for pair, relay in world.relays.items() if name in pair]
    for whole in cut:
        whole.clear()
    await asyncio.sleep(dice.uniform(4, 12))
    for whole in cut:
        whole.set()


async def fill_disk(world, dice, victims=()):
    with disk.full(world.stack.project.state, [each["pid"] for each in world.processes()]):
        if victims:
            await asyncio.sleep(0.5)
            await kill(dice.choice(victims), world, dice)
        await outlast(dice)


async def kill_model(world, dice):
    await asyncio.to_thread(world.model.__exit__)
    await outlast(dice)
    world.model.__enter__()


async def skew(seconds, world, dice):
    pid = pid_of(world, dice, dice.choice([*SERVICES[:5], "coordinator", *WORKERS]))
    (file := world.skews / str(pid)).write_text(str(seconds))
    await outlast(dice)
    file.unlink()


def _of_processes(*names):
    return {
        f"{verb} {name}": partial(fault, name)
        for name in names
        for verb, fault in (("kill", kill), ("freeze", freeze))
    }


FAULTS = {
    "single": {
        **_of_processes("worker", *SERVICES, "nats"),
        "full disk": fill_disk,
        "full disk and kill": partial(fill_disk, victims=("coordinator", "auditor", "nats")),
        "dead model": kill_model,
        "clock 3 s ahead": partial(skew, 3),
        "clock 3 s behind": partial(skew, -3),
        "clock 1 h ahead": partial(skew, 3600),
        "clock 1 h behind": partial(skew, -3600),
    },
    "cluster": {
        **_of_processes("worker", "coordinator"),
        "kill node": kill_node,
        "freeze node": partial(freeze, "node"),
        "partition": partition,
    },
}

MAY_FAIL_AS = {"dead model": {"model_failed"}, "clock 1 h ahead": {"timeout"}}
"""A failure is an ending too, but only these faults are reason for one."""


def schedule(names, count, dice):
    """Every kind once, before any comes twice."""
    order = []
    while len(order) < count:
        order += dice.sample(names, len(names))
    return order[:count]
