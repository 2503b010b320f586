"""An event loop whose time is virtual, and whose processes can be frozen at any callback."""

import asyncio
import heapq
import itertools
from contextvars import Context, ContextVar

MOST_CALLBACKS = 1_000_000

running: ContextVar["Life | None"] = ContextVar("running", default=None)


class Spinning(Exception):
    """The loop is busy, and gets nowhere."""


class Life:
    """One process, from its start. While it is frozen none of its callbacks runs.

    A crash is a freeze that never ends, so not even a `finally` block runs, as after `kill -9`.
    """

    def __init__(self, agent, label):
        self.agent = agent
        self.label = label
        self.frozen_at = None
        self.dead = False
        self.parked = []
        self.context = Context()
        self.context.run(running.set, self)


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.outside = Context()
        """Of callbacks that belong to no process, such as the server's."""
        self.tasks = []
        self._timers = []
        self._order = itertools.count()

    def time(self):
        return self.now

    def call_soon(self, callback, *args, context=None):
        self._ready.append(handle := asyncio.Handle(callback, args, self, context))
        return handle

    def call_at(self, when, callback, *args, context=None):
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        heapq.heappush(self._timers, (when, next(self._order), handle))
        return handle

    def after(self, seconds, callback, *args):
        self.call_at(self.now + seconds, callback, *args, context=self.outside)

    def create_task(self, coro, **options):
        """Each is kept, or the garbage collector would choose when a dead one's clean-up runs."""
        self.tasks.append(task := asyncio.Task(coro, loop=self, **options))
        return task

    def freeze(self, life):
        life.frozen_at = self.now

    def thaw(self, life):
        life.frozen_at = None
        self._ready.extend(life.parked)
        life.parked.clear()

    def run_until(self, done, latest):
        """False if that time comes first."""
        ready, timers = self._ready, self._timers
        for _ in range(MOST_CALLBACKS):
            if ready:
                handle = ready.popleft()
            elif done():
                return True
            elif not timers or timers[0][0] > latest:
                return False
            else:
                when, _, handle = heapq.heappop(timers)
                self.now = max(self.now, when)
            if handle._cancelled:
                continue
            life = handle._context.get(running)
            if life is not None and life.frozen_at is not None:
                life.parked.append(handle)
            else:
                handle._run()
        raise Spinning

    def __enter__(self):
        self._outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        return self

    def __exit__(self, *_):
        self._timers.clear()
        while left := [task for task in self.tasks if not task.done()]:
            for task in left:
                task.cancel()
            self.run_until(lambda: True, self.now)
        for task in self.tasks:
            task.cancelled() or task.exception()
        asyncio._set_running_loop(self._outer)
        self.close()
