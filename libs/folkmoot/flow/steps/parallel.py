"""`parallel: [STEP, ...]` runs steps side by side, and gives their results as a list."""

from collections.abc import Sequence
from dataclasses import replace

from folkmoot.flow.steps.step import Scope, Step, Steps
from folkmoot.wire.content import Json


class Parallel(Step):
    kind = "parallel"

    parallel: Steps

    def branches(self) -> Sequence[Sequence[Step]]:
        return [[step] for step in self.parallel]

    async def run(self, scope: Scope) -> Json:
        scope = self.limited(scope)
        # Each branch has its own results and purse, so that nothing depends on which is faster.
        scopes = [
            replace(scope, results=dict(scope.results), allowance=scope.allowance.share(left))
            for left in range(len(self.parallel), 0, -1)
        ]
        try:
            results = await scope.job.gather(
                [step.perform(scopes[n], n + 1) for n, step in enumerate(self.parallel)]
            )
        finally:
            for branch in scopes:
                scope.allowance.purse.put_back(branch.allowance.purse)
        for step, branch in zip(self.parallel, scopes, strict=True):
            scope.results.update({s.id: branch.results[s.id] for s in step.walk() if s.id})
        return results
