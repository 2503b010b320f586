"""The memory service keeps what agents tell it, and recalls what bears on a question."""

import asyncio

from folkmoot.host.directory import Directory
from folkmoot.host.feedback import Scores
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.project.embedding import embedder_for
from folkmoot.protocols.offers import ADD_MEMORY
from folkmoot.protocols.perform import skill_machine

from .board import Board
from .ledger import Ledger
from .pool import Pool
from .running import Desk
from .skills import Skills


async def serve(process: Process) -> None:
    config = process.project.config
    if config.memory is None:
        what, remedy = "this project has no memory", ADD_MEMORY
        raise process.project.document.mistake(("memory",), what, remedy)
    embedder = await asyncio.to_thread(embedder_for, process.project, config.memory)
    board = Board(config.memory.keywords if embedder else 1)
    async with process.join() as member, asyncio.TaskGroup() as tasks:
        ledger, directory = Ledger(member, board, embedder), Directory(member, ())
        tasks.create_task(directory.watch())
        tasks.create_task(ledger.follow())
        await ledger.rebuilt()
        await directory.complete()
        skills = Skills(board, ledger, embedder)
        desk = Desk(skills, Pool(skills, board, ledger, Scores(member)), config, directory)
        process.ready()
        await Host(member, skill_machine, lambda kind, skill: None, desk.run).run()
