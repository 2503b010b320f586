"""Follows values through a flow, to find fields that do not exist and inputs that cannot fit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from folkmoot.flow.document import Document, Mistake, Place
from folkmoot.flow.expressions import Expression, expressions_in
from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import fault_in
from folkmoot.flow.shapes import (
    ANY,
    BOOLEAN,
    NULL,
    NUMBER,
    TEXT,
    Shape,
    described_by,
    either,
    list_of,
    map_of,
    misfits,
)
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.choose import Choose
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.hold import Hold
from folkmoot.flow.steps.loop import Loop
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.pattern import Pattern
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.step import Block, Step
from folkmoot.flow.steps.value import Value
from folkmoot.protocols.memory import contract_of
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import MEMORY

_ERROR = map_of({"code": TEXT, "message": TEXT, "remedy": TEXT, "data": ANY})
_ADDED = {"index": NUMBER, "error": _ERROR}
_WANTED = {"if": BOOLEAN, "until": BOOLEAN, "over": list_of(ANY)}
_HAS = re.compile(r"has\(\s*([\w.]+)\s*\)")
_IN = re.compile(r"""(\w+)\\?['"]\s+in\s+([\w.]+)""")
_NUMERAL = re.compile(r"[-+]?\d+(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Contract:
    """What a skill takes and gives, as JSON Schemas."""

    input: Json = None
    output: Json = None
    effects: bool = False


@dataclass(frozen=True, slots=True)
class _Scope:
    given: Shape
    names: Mapping[str, Shape]

    def naming(self, **names: Shape) -> "_Scope":
        return replace(self, names={**self.names, **names})


class Dataflow:
    """`contracts` has each agent's skills."""

    def __init__(self, document: Document, contracts: Mapping[str, Mapping[str, Contract]]) -> None:
        self.document = document
        self.found: list[Mistake] = []
        self._contracts = contracts
        self._outputs: dict[str, Shape] = {}

    def mistakes(self) -> list[Mistake]:
        for name in self.document.config.flows:
            self._output_of(name)
        for agent, spec in self.document.config.agents.items():
            for name in spec.skills:
                self._answer_of(agent, name)
        for n, trigger in enumerate(self.document.config.triggers):
            walk, place = _Walk(self, trigger.with_), ("triggers", n, "with")
            given = walk.template(trigger.with_, place, _Scope(ANY, {}))
            if trigger.flow and trigger.flow in self.document.config.flows:
                self.call(trigger.flow, given, place)
        return self.found

    def call(self, target: str, given: Shape, place: Place) -> Shape:
        """What a flow or skill answers. Its input is checked on the way."""
        agent, _, name = target.rpartition(".")
        if agent == MEMORY:
            wanted, output = map(_declared, contract_of(name))
        elif flow := self.document.config.flows.get(name):
            wanted, output = _declared(flow.input), self._output_of(name)
        else:
            offers = {
                each: skills[name]
                for each, skills in self._contracts.items()
                if name in skills and agent in ("", each)
            }
            wanted = either(_declared(offer.input) for offer in offers.values())
            output = either(self._answer_of(each, name) for each in offers)
        self.fit(given, wanted, place, f"the input of {target}")
        return output

    def fit(self, given: Shape, wanted: Shape, place: Place, role: str) -> None:
        for path, what, remedy in misfits(given, wanted):
            at = (*place, *path) if self.document.has((*place, *path)) else place
            self.found.append(self.document.mistake(at, f"this cannot be {role}: {what}", remedy))

    def _answer_of(self, agent: str, name: str) -> Shape:
        spec = self.document.config.agents[agent]
        if (skill := spec.skills.get(name)) is None:
            return _declared(self._contracts[agent][name].output)
        if (target := f"{agent}.{name}") not in self._outputs:
            place, walk = ("agents", agent, "skills", name), _Walk(self, skill)
            declared = _declared(skill.output)
            scope = _Scope(ANY, {"input": _declared(skill.input), "output": declared})
            answers = [TEXT] if skill.prompt else [ANY] if spec.proxy or spec.a2a else []
            for inner, template, _ in skill.templates():
                shape = walk.template(template, (*place, *inner), scope)
                if inner[-1] == "then":
                    self.fit(shape, declared, (*place, *inner), f"the output of {name}")
                    answers.append(shape)
            self._outputs[target] = declared if skill.output else either(answers)
        return self._outputs[target]

    def _output_of(self, name: str) -> Shape:
        if name in self._outputs:
            return self._outputs[name]
        flow, place = self.document.config.flows[name], ("flows", name)
        declared = self._outputs[name] = _declared(flow.output)
        walk, input = _Walk(self, self.document.data["flows"][name]), _declared(flow.input)
        scope = _Scope(input, {"input": input})
        output = walk.block(Block("steps", flow.steps), place, scope)
        walk.block(Block("finally", flow.finally_ or (), names=["error"]), place, scope)
        at: Place = (*place, "output")
        if "return_" in flow.model_fields_set:
            at = (*place, "return")
            output = walk.template(flow.return_, at, scope)
        self.fit(output, declared, at, f"the output of {name}")
        if flow.output is None:
            self._outputs[name] = output
        return self._outputs[name]


class _Walk:
    """Through one flow, in the order that it runs."""

    def __init__(self, dataflow: Dataflow, written: Json) -> None:
        self._dataflow = dataflow
        self._results: dict[str, Shape] = {}
        text = repr(written)
        self._guarded = {*_HAS.findall(text), *(f"{map}.{key}" for key, map in _IN.findall(text))}
        """Fields that the flow tests for, and so knows may be absent."""

    def block(self, block: Block, outer: Place, scope: _Scope) -> Shape:
        scope = scope.naming(**{name: _ADDED[name] for name in block.names if name in _ADDED})
        scope = replace(scope, given=ANY) if block.examines else scope
        result = ANY
        for n, step in enumerate(block.steps, block.first):
            result = self._step(step, (*outer, block.key, n), scope)
        return result

    def template(self, value: Json, place: Place, scope: _Scope) -> Shape:
        match value:
            case dict():
                return map_of({k: self.template(v, (*place, k), scope) for k, v in value.items()})
            case list():
                items = [self.template(item, (*place, n), scope) for n, item in enumerate(value)]
                return list_of(either(items))
            case str():
                return self._text(value, place, scope)
        return NULL if value is None else BOOLEAN if isinstance(value, bool) else NUMBER

    def _step(self, step: Step, place: Place, outer: _Scope) -> Shape:
        self._field("if", step.if_, place, outer)
        scope, source = outer, place
        if "with_" in step.model_fields_set:
            source = (*place, "with")
            scope = replace(outer, given=self.template(step.with_, source, outer))
            scope = scope.naming(input=scope.given) if step.inner() else scope
        before = [each for each in step.own_templates() if not each.after]
        own = {each.key: self._field(each.key, each.value, place, scope) for each in before}
        if isinstance(step, Parallel) and step.over is not None:
            item = own["over"].items or ANY
            scope = replace(scope.naming(item=item), given=item)
        inner = [self.block(block, place, scope) for block in step.inner()]
        if isinstance(step, Pattern):
            shapes = {(b.key, b.first): it for b, it in zip(step.inner(), inner, strict=True)}
            inner = [shapes[block.key, block.first] for block in step.answering()]
            scope = scope.naming(answer=either(v for k, v in shapes.items() if k[0] == step.kind))
        for each in step.own_templates():
            if each.after:
                self._field(each.key, each.value, place, scope)

        outcomes = [self._result(step, scope.given, source, own, inner)]
        for n, stand_in in enumerate(step.catch or ()):
            outcomes.append(self.block(Block("catch", [stand_in], n, ["error"]), place, outer))
        result = either(outcomes) if step.catch else outcomes[0]
        if step.id:
            self._results[step.id] = result
        return result

    def _result(
        self, step: Step, given: Shape, source: Place, own: Mapping[str, Shape], inner: list[Shape]
    ) -> Shape:
        match step:
            case Ask():
                return self._dataflow.call(step.ask, given, source)
            case Decision():
                return step.shape(given, lambda put: self._dataflow.call(step.skill, put, source))
            case Approve():
                return map_of({"by": TEXT, "note": TEXT})
            case Value():
                return own[step.kind]
            case Parallel():
                return list_of(either(inner))
            case Choose() | Hold() | InOrder() | Loop() | Pattern():
                return either(inner)
        return ANY

    def _field(self, key: str, value: Json, place: Place, scope: _Scope) -> Shape:
        shape = self.template(value, (*place, key), scope)
        if key in _WANTED and isinstance(value, str) and value.startswith("${"):
            self._dataflow.fit(shape, _WANTED[key], (*place, key), f"an `{key}`")
        return shape

    def _text(self, text: str, place: Place, scope: _Scope) -> Shape:
        try:
            expressions = expressions_in(text)
        except FolkmootError:  # It is reported with the flow's names.
            return ANY
        named = {
            ".".join(path): self._follow(path, place, scope)
            for expression in expressions
            for path in _paths(expression)
        }
        if text.startswith("${") and text[2:-1].strip() == expressions[0].source:
            return named.get(expressions[0].source, ANY)
        # A skill reads a numeral as a number, and a setting is always text.
        return either([TEXT, NUMBER]) if _NUMERAL.fullmatch(text) else TEXT

    def _follow(self, path: Sequence[str], place: Place, scope: _Scope) -> Shape:
        steps = replace(map_of(self._results), open=True)
        shape = {**scope.names, "steps": steps}.get(path[0], ANY)
        for n, name in enumerate(path[1:], 1):
            if field := shape.field(name):
                shape = field
                continue
            holder = ".".join(path[:n])
            if f"{holder}.{name}" not in self._guarded:
                remedy = suggest(name, shape.fields) if shape.fields else f"It is {shape}."
                what = f"{holder} has no field {name!r}"
                self._dataflow.found.append(self._dataflow.document.mistake(place, what, remedy))
            return ANY
        return shape


def _paths(expression: Expression) -> Iterator[tuple[str, ...]]:
    return (path for path in sorted(expression.paths) if path[0] in expression.variables)


def _declared(schema: Json) -> Shape:
    return ANY if schema is None or fault_in(schema) else described_by(schema)
