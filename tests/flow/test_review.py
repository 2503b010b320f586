from typing import Literal

import pytest
from pydantic import BaseModel, TypeAdapter

from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Document
from folkmoot.flow.review import review


class Query(BaseModel):
    id: str
    limit: int = 1


class Line(BaseModel):
    sku: str
    parts: list["Line"] = []


class Order(BaseModel):
    total: float
    lines: list[Line]
    note: str | None
    extra: dict[str, int]


def contract(input, output, effects=False):
    schemas = (TypeAdapter(each).json_schema() for each in (input, output))
    return Contract(*schemas, effects)


SKILLS = {
    "find": contract(Query, Order),
    "pay": contract(float, None, effects=True),
    "sort": contract(str, Literal["a", "b"]),
    "anything": Contract(),
}
FIND = "{id: order, ask: find, with: {id: '${input.text}'}}"


def mistakes(text):
    head = "version: 1\nagents: {shop: {run: 'm:shop', owner: us}}\n"
    document = Document("f.yaml", head + text, {}, tolerant=True)
    found = [*document.mistakes, *review(document, {"shop": SKILLS})]
    return [str(each) for each in sorted(found, key=lambda each: each.line)]


def flow(*steps, more=""):
    lines = "".join(f"      - {step}\n" for step in steps)
    return f"flows:\n  f:\n    input: {{text: string}}\n    steps:\n{lines}    {more}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (flow("value: '${input.txet}'"), "7: flows.f.steps[0].value: input has no field 'txet'"),
        (flow(FIND, "value: 'Pay ${steps.order.totl}'"), "'totl'. Did you mean 'total'?"),
        (flow(FIND, "value: '${steps.order.total.net}'"), "no field 'net'. It is a number."),
        (flow(FIND, "{over: '${steps.order.lines}', parallel: {value: '${item.sk}'}}"), "'sku'"),
        (flow(FIND, "{over: '${steps.order}', parallel: {value: 1}}"), "a map, not a list"),
        (flow(FIND, "{if: '${steps.order.total}', value: 1}"), "a number, not a boolean"),
        (flow("{id: v, vote: sort, with: x}", more="return: '${steps.v.winer}'"), "'winner'"),
        (flow("{id: a, approve: leads}", more="return: '${steps.a.who}'"), "are by, note"),
        (flow("{ask: anything, catch: {value: '${error.mesage}'}}"), "Did you mean 'message'?"),
        (flow("{ask: find}"), "the input of find: it lacks the field 'id'. It has text instead."),
        (flow("{ask: shop.find, with: {id: 7}}"), "with.id: this cannot be the input of shop.find"),
        (flow("{ask: pay, with: '${input.text}'}"), "it is text, not a number"),
        (flow("{with: {a: 1}, steps: {value: '${input.text}'}}"), "input has no field 'text'"),
        (flow("value: {n: x}", more="output: {n: integer}"), "output of f: `n` is text, not a"),
        (flow("value: 1") + "  g: {steps: {ask: f, with: {}}}", "lacks the field 'text'"),
        (
            flow("value: {n: 1}")
            + "  g: {steps: {id: f, ask: f, with: {text: x}}, return: '${steps.f.m}'}",
            "steps.f has no field 'm'",
        ),
        (flow("value: 1") + "triggers: [{event: e, flow: f, with: 1}]", "a number, not a map"),
        (flow("parallel: [{ask: g}]") + "  g: {steps: {ask: f}}", "without end: f → g → f"),
        (flow("{if: [], value: 1}"), "steps[0].if: this should be a valid string"),
        (flow("{vote: pay, with: 1}"), "pay has effects"),
        (flow("value: 1", more="callers: [shpo]"), "Did you mean 'shop'?"),
    ],
)
def test_a_mistake_is_found_once(text, message):
    (found,) = mistakes(text)
    assert message in found


@pytest.mark.parametrize(
    "text",
    [
        flow("{id: a, ask: anything}", "{ask: find, with: '${steps.a.b.c}'}"),
        flow(FIND, "value: '${steps.order.extra.any + steps.order.note.size()}'"),
        flow(FIND, "value: '${steps.order.lines.map(input, input.sku)}'"),
        flow("value: '${has(input.tone) ? input.tone : 1}'"),
        flow("""{if: "${'tone' in input}", value: '${input.tone}'}"""),
        flow("{ask: find, with: {id: 'No. ${1}', limit: '3', other: 1}}"),
        flow("{ask: pay, with: '${size(input.text)}'}"),
        flow(FIND[:-1] + ", catch: {value: {lost: true}}}", "value: '${steps.order.lost}'"),
        flow("{id: c, choose: [{value: {a: 1}}, {ask: anything}]}", "value: '${steps.c.b}'"),
        flow("loop: [{value: '${steps.later.x}'}, {id: later, ask: anything}]"),
        flow("{over: [1, 2], parallel: {ask: pay}}"),
        flow("""{if: "${input.text != ''}", ask: f, with: {text: ''}}"""),
        flow("value: 1", more="callers: [us, operator, helpdesk]"),
    ],
)
def test_what_may_work_is_not_reported(text):
    assert mistakes(text) == []


def test_one_mistake_hides_no_other_and_causes_none():
    text = flow(
        "{id: order, ask: find, wiht: {id: '${input.txet}'}, timeout: soon}",
        "{ask: fnid, retyr: 1, colour: red}",
        "{ask: broken, with: '${steps.order.totl}'}",
    )
    found = mistakes(text + "  broken: {steps: []}\nmodels: {m: {url: '${env:URL}'}}")
    words = [
        "'wiht'",
        "'soon'",
        "'txet'",
        "'retyr'",
        "'colour'",
        "'fnid'",
        "'totl'",
        "broken",
        "URL",
    ]
    assert len(found) == len(words)
    assert all(word in line for word, line in zip(words, found, strict=True))


def test_skills_in_the_configuration_are_checked_as_flows_are():
    text = """
        version: 1
        models: {default: {url: '${env:URL}'}}
        agents:
          judge:
            owner: us
            skills:
              rule:
                input: {n: integer}
                output: {ok: boolean}
                rules: [{if: '${input.m > 1}', then: {ok: maybe}}]
                prompt: '${output}'
                tools: [fnid]
                ensure: '${output.okay}'
        flows: {f: {steps: {id: r, ask: rule}, return: '${steps.r.why}'}}
    """
    document = Document("f.yaml", text, {}, tolerant=True)
    found = review(document, {"judge": {"rule": Contract()}})
    assert sorted(each.path.removeprefix("agents.judge.skills.rule.") for each in found) == [
        "ensure[0]",
        "flows.f.return",
        "prompt",
        "rules[0].if",
        "rules[0].then.ok",
        "tools[0]",
    ]
