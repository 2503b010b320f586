"""On PYTHONPATH, this has a task's id say where its agent is to be killed: `payer.3.after`."""

import os
import signal
import sys
from pathlib import Path

if "serve" in sys.orig_argv:
    from folkmoot.bus.connection import Bus
    from folkmoot.v1.journal_pb2 import Entry, StoredEntry

    store = Bus.store

    async def store_or_die(bus, subject, data, **options):
        when = None
        if ".journal." in subject:
            task = Entry.FromString(StoredEntry.FromString(data).entry.body).task
            if task.startswith(f"{bus.login}."):
                with Path(os.environ["REFUND_FOLDER"], task).open("a") as appends:
                    appends.write(".")
                    _, nth, when = task.split(".")
                    when = when if appends.tell() == int(nth) else None
        if when == "before":
            os.kill(os.getpid(), signal.SIGKILL)
        position = await store(bus, subject, data, **options)
        if when == "after":
            os.kill(os.getpid(), signal.SIGKILL)
        return position

    Bus.store = store_or_die
