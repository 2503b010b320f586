"""A flow, cut down to what bears on one question. The real engine then runs the sketch.

A step with nothing in it that matters becomes one ask, which may give anything, or fail. So the
sketch can do all that the flow can, within the bounds on loops, lists and retries.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from folkmoot.explore.unknowns import FEW
from folkmoot.flow.document import Place
from folkmoot.flow.engine import Flow
from folkmoot.flow.expressions import expressions_in
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.auto import Auto
from folkmoot.flow.steps.choose import Choose
from folkmoot.flow.steps.clarify import Clarify
from folkmoot.flow.steps.hold import Hold
from folkmoot.flow.steps.loop import Loop
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.step import Block, Step
from folkmoot.flow.steps.value import Value
from folkmoot.flow.steps.wait import Awaited, Wait
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import MEMORY

FALLIBLE, SURE = "any.fallible", "any.sure"
"""The only skills of a sketch. One may fail, and the other may not."""
_CORE = (Approve, Ask, Choose, Hold, InOrder, Loop, Parallel, Value, Wait)
_AROUND_A_FLOW = (
    Code.FORBIDDEN,
    Code.INVALID_INPUT,
    Code.INVALID_OUTPUT,
    Code.OVER_BUDGET,
    Code.TIMEOUT,
    Code.BAD_EXPRESSION,
    Code.TOO_LARGE,
)
"""How a flow that is asked can fail, though none of its steps does."""


@dataclass(frozen=True, slots=True)
class Original:
    """The step that one of a sketch stands for."""

    step: Step
    place: Place


@dataclass(slots=True)
class Sketch:
    """Of one flow. Every step has an id."""

    definition: Json = None
    originals: dict[str, Original] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)
    """For each id that was left out, that of the step which stands for it."""
    conditions: dict[str, Place] = field(default_factory=dict)
    """By source."""
    lists: dict[str, Place] = field(default_factory=dict)
    mishaps: dict[str, Sequence[Code]] = field(default_factory=dict)
    """By id, how a step can fail through what was left out of it, or through data."""


class Sketcher:
    def __init__(
        self, flows: Mapping[str, Flow], plain: Collection[str], matters: Callable[[Step], bool]
    ) -> None:
        """`plain` are the skills that a planner may use without their being named."""
        self._flows, self._plain, self._matters = flows, plain, matters
        self._numbers = itertools.count()
        self._sketch = Sketch()

    def within(self, flow: str) -> Iterator[Step]:
        """Every step that a flow may come to, in the flows that it asks too."""
        return self._within([*self._flows[flow].steps, *(self._flows[flow].finally_ or ())], {flow})

    def tidies_up(self, flow: str) -> bool:
        """Whether it has a `finally`, or a flow that it asks does."""
        names = filter(None, [flow, *map(self._flow_asked, self.within(flow))])
        return any(self._flows[name].finally_ for name in names)

    def sketch(self, name: str) -> Sketch:
        flow, place = self._flows[name], ("flows", name)
        sketch = self._sketch = Sketch()
        # A flow that asks itself is followed until it has done so once.
        sketch.definition = {"budget": {"depth": len(self._flows) + 1}}
        for key, steps in (("steps", flow.steps), ("finally", flow.finally_)):
            if steps:
                sketch.definition[key] = self._block(Block(key, steps), place)
        if "return_" in flow.model_fields_set:
            sketch.definition["return"] = flow.return_
        return sketch

    def _within(self, steps: Sequence[Step], seen: set[str]) -> Iterator[Step]:
        for step in steps:
            yield step
            inner = [
                each for block in (*step.blocks(), *self._implied(step)) for each in block.steps
            ]
            if (name := self._flow_asked(step)) and name not in seen:
                seen.add(name)
                inner += [*self._flows[name].steps, *(self._flows[name].finally_ or ())]
            yield from self._within(inner, seen)

    def _implied(self, step: Step) -> list[Block]:
        """What a pattern or a decision may do, that is not written as a step."""
        if isinstance(step, _CORE):
            return []
        unnamed = self._plain if isinstance(step, Plan | Auto) and not step.skills else ()
        skills = dict.fromkeys([*step.needs(), *unnamed])
        blocks = [Block("skill", [Ask.model_construct(ask=skill)]) for skill in skills]
        if isinstance(step, Clarify) and not step.sender:
            question = Approve.model_construct(approve="caller", timeout=step.patience)
            blocks.append(Block("question", [question]))
        return blocks

    def _flow_asked(self, step: Step) -> str:
        agent, _, name = step.ask.rpartition(".") if isinstance(step, Ask) else ("", "", "")
        return name if name in self._flows and agent != MEMORY else ""

    def _bears(self, step: Step) -> bool:
        return any(map(self._matters, self._within([step], set())))

    def _is_opaque(self, step: Step) -> bool:
        """Values and plain waits are kept, as conditions and races may depend on them."""
        leaves = (each for each in step.walk() if not (each.inner() and isinstance(each, _CORE)))
        return not (self._bears(step) or all(isinstance(s, Value) or _is_delay(s) for s in leaves))

    def _block(self, block: Block, outer: Place, *, selective: bool = False) -> list[Json]:
        """Where it is `selective`, a step that is skipped is not like one that gives null."""
        placed = enumerate(block.steps, block.first)
        return [self._step(step, (*outer, block.key, n), selective) for n, step in placed]

    def _step(self, step: Step, place: Place, selective: bool) -> Json:
        id = step.id or f"_{next(self._numbers)}"
        self._sketch.originals[id] = Original(step, place)
        written: Json = {"id": id, "cost": step.estimate()}
        opaque = self._is_opaque(step)
        if step.if_ is not True and (selective or not opaque):
            written["if"] = self._noted(step.if_, self._sketch.conditions, (*place, "if"))
        if opaque:
            self._sketch.hidden |= {inner: id for inner in step.ids() if inner != id}
            return {**written, "ask": FALLIBLE if _may_fail(step) else SURE}
        self._sketch.mishaps[id] = self._mishaps(step)
        written["retry"] = min(step.retry, 1)
        if "with_" in step.model_fields_set:
            written["with"] = step.with_
        if step.hide:
            written["hide"] = list(step.hide)
        if step.catch:
            written["catch"] = self._block(Block("catch", step.catch), place, selective=True)
        return written | self._body(step, place)

    def _mishaps(self, step: Step) -> Sequence[Code]:
        if self._flow_asked(step):
            return _AROUND_A_FLOW
        inside = [each.if_ for block in step.inner() for each in block.steps]
        if not expressions_in([*inside, *(each.value for each in step.templates())]):
            return [Code.TOO_LARGE] * isinstance(step, Approve)
        return [Code.BAD_EXPRESSION, Code.TOO_LARGE, *[Code.INVALID_INPUT] * isinstance(step, Hold)]

    def _body(self, step: Step, place: Place) -> Json:
        timed = {"timeout": f"{step.timeout}ms"} if step.timeout else {}
        match step:
            case Ask():
                return {"ask": self._flow_asked(step) or FALLIBLE}
            case Approve():
                return {"approve": step.approve, "escalate": step.escalate, **timed}
            case Wait(wait=Awaited() as awaited):
                return {"wait": {"event": awaited.event, "key": 0}, **timed}
            case Wait():
                return {"wait": step.wait} if _is_delay(step) else {"ask": SURE}
            case Value():
                return {"value": step.value}
            case InOrder():
                return {"steps": self._block(step.inner()[0], place)}
            case Hold():  # Others may hold it for any time, which its timeout stands for.
                steps = self._block(step.inner()[0], place)
                return {
                    "hold": f"r{next(self._numbers)}",
                    "lease": f"{step.lease}ms",
                    "steps": steps,
                }
            case Choose():
                options = self._block(Block(step.kind, step.choose), place, selective=True)
                return {"choose": options, "fallback": step.fallback}
            case Loop():
                return self._loop(step, place)
            case Parallel():
                return self._parallel(step, place)
        return self._black_box(step, place)

    def _loop(self, step: Loop, place: Place) -> Json:
        written = {"loop": self._block(step.inner()[0], place), "max": min(step.max, FEW)}
        if until := step.until:
            if step.max > FEW and until.startswith("${"):
                until = f"${{({until[2:-1]}) || index >= {FEW}}}"
            written["until"] = self._noted(until, self._sketch.conditions, (*place, "until"))
        return written

    def _parallel(self, step: Parallel, place: Place) -> Json:
        written: Json = {"need": step.need, "concurrency": step.concurrency}
        branches = self._block(Block(step.kind, step.parallel), place, selective=step.need != "all")
        if step.over is not None:
            written["over"] = self._noted(step.over, self._sketch.lists, (*place, "over"))
            # A list that stands for a longer one must be able to meet the need.
            if isinstance(step.need, int) and _is_data(step.over):
                written["need"] = min(step.need, FEW)
        elif step.need == "all" and step.concurrency >= len(branches):
            # One branch that may fail at any time is as good as many.
            paired = zip(step.parallel, branches, strict=True)
            alike = [b for s, b in paired if self._is_opaque(s) and _may_fail(s)]
            self._sketch.hidden |= {each["id"]: alike[0]["id"] for each in alike[1:]}
            branches = [each for each in branches if each not in alike[1:]]
        return {**written, "parallel": branches}

    def _black_box(self, step: Step, place: Place) -> Json:
        """It may run each of its parts or not, whatever comes of them, and then give anything."""
        steps: list[Json] = []
        for block in (*step.inner(), *self._implied(step)):
            if any(map(self._bears, block.steps)):
                runs = self._noted(f"${{runs_{block.key}}}", self._sketch.conditions, place)
                part = {"steps": self._block(block, place), "with": "${its_input}"}
                steps.append({**part, "if": runs, "catch": {"value": None}})
            else:
                self._sketch.hidden |= {id: "" for each in block.steps for id in each.ids()}
        result = f"_{next(self._numbers)}"
        self._sketch.originals[result] = Original(step, place)
        return {"steps": [*steps, {"id": result, "ask": FALLIBLE}]}

    def _noted(self, template: Json, among: dict[str, Place], place: Place) -> Json:
        for expression in expressions_in(template) if isinstance(template, str) else ():
            among.setdefault(expression.source, place)
        return template


def _is_delay(step: Step) -> bool:
    return isinstance(step, Wait) and not (
        isinstance(step.wait, Awaited) or expressions_in(step.wait)
    )


def _is_data(items: Json) -> bool:
    """Whether a list's length is not written in the flow."""
    return isinstance(items, str) and any(each.variables for each in expressions_in(items))


def _may_fail(step: Step) -> bool:
    """Unless it catches every error, with nothing that can fail in its turn."""
    return not step.catch or not all(
        isinstance(each, Value)
        and each.if_ is True
        and not expressions_in([template.value for template in each.templates()])
        for each in step.catch
    )
