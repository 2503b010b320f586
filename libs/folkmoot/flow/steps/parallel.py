"""`parallel` runs branches side by side or, with `over`, its steps for each item of a list."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

from pydantic import Field, PositiveInt

from folkmoot.flow.expressions import holds, render
from folkmoot.flow.steps.step import Block, Scope, Step, Steps, Template, in_order
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

MAX_ITEMS = 100_000


class _Enough(FolkmootError):
    """Stops the other lanes, once as many as are needed have succeeded."""


class Parallel(Step):
    kind = "parallel"

    parallel: Steps
    over: str | list[Json] | None = None
    need: Literal["all", "any"] | PositiveInt = "all"
    concurrency: int = Field(default=64, ge=1, le=1024)

    def inner(self) -> Sequence[Block]:
        if self.over is not None:
            return [Block(self.kind, self.parallel, names=["item", "index"])]
        return [Block(self.kind, [step], n) for n, step in enumerate(self.parallel)]

    def own_templates(self) -> Sequence[Template]:
        return [Template("over", self.over)]

    async def run(self, scope: Scope) -> Json:
        scope, items = self.limited(scope), self._items(scope)
        need = len(items) if self.need == "all" else 1 if self.need == "any" else self.need
        if need > len(items):
            raise FolkmootError(Code.INVALID_INPUT, f"it needs {need} of only {len(items)}")
        lanes = min(len(items), self.concurrency)
        waiting = iter(range(lanes, len(items)))
        done: dict[int, Json] = {}
        ended: dict[str, Json] = {}
        spare = len(items) - need

        async def lane(first: int, own: Scope) -> None:
            nonlocal spare
            for n in chain([first], waiting):
                # Each has its own results, so that nothing depends on which is faster.
                branch = replace(own, results=dict(scope.results))
                try:
                    done[n] = await self._one(branch, n, items[n])
                except FolkmootError:
                    if (spare := spare - 1) < 0:
                        raise
                    continue
                if self.over is None:
                    ended.update({id: branch.results[id] for id in items[n].ids()})
                if need <= len(done) < len(items):
                    raise _Enough(Code.CANCELLED, "")

        shares = [scope.allowance.share(left) for left in range(lanes, 0, -1)]
        try:
            await scope.job.gather(
                [lane(n, replace(scope, allowance=share)) for n, share in enumerate(shares)]
            )
        except _Enough:
            pass
        finally:
            for share in shares:
                scope.allowance.purse.put_back(share.purse)
            scope.results.update(ended)
        return [done[n] for n in sorted(list(done)[:need])]

    def _items(self, scope: Scope) -> Sequence[Json]:
        if self.over is None:
            return self.parallel
        items = render(self.over, scope.variables)
        if not isinstance(items, list):
            raise FolkmootError(Code.BAD_EXPRESSION, f"`over` is {self.over}, which is no list")
        if len(items) > MAX_ITEMS:
            raise FolkmootError(Code.TOO_LARGE, f"`over` has more than {MAX_ITEMS:,} items")
        return items

    async def _one(self, scope: Scope, n: int, item: Json) -> Json:
        steps = [item] if self.over is None else self.parallel
        if self.over is not None:
            scope = replace(scope.naming(item=item, index=n), given=item, path=f"{scope.path}[{n}]")
        # Or a skipped approval would do in place of one that was given.
        if self.need != "all" and len(steps) == 1 and not holds(steps[0].if_, scope.variables):
            raise FolkmootError(Code.NO_CHOICE, "too many branches were skipped to meet `need`")
        return await (item.perform(scope, n + 1) if self.over is None else in_order(steps, scope))
