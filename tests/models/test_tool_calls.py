import json

import pytest

from folkmoot.models import read_chat, recover_tool_calls

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("add", "halve")]
FORCED = {"type": "function", "function": {"name": "add"}}
CALL = '{"name": "add", "arguments": {"a": 1}}'


def calls(text, tool_choice="auto"):
    request = {"model": "m", "messages": [], "tools": TOOLS, "tool_choice": tool_choice}
    chat = read_chat({"choices": [{"message": {"content": text}}]}, request)
    recover_tool_calls(chat, request)
    made = [call["function"] for call in chat["choices"][0]["message"].get("tool_calls", ())]
    return [(call["name"], json.loads(call["arguments"])) for call in made]


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"I will add.\n```json\n{CALL}\n```",
        f"[TOOL_CALLS] [{CALL}]",
        CALL.replace("arguments", "parameters"),
    ],
)
def test_a_call_written_as_text_is_a_call(text):
    assert calls(text) == [("add", {"a": 1})]


def test_several_calls_keep_their_order():
    text = f"<tool_call>{CALL}</tool_call><tool_call>{CALL.replace('add', 'halve')}</tool_call>"
    assert [name for name, _ in calls(text)] == ["add", "halve"]


def test_bare_arguments_are_a_call_only_when_one_was_forced():
    assert calls('Here: {"a": 1}', FORCED) == [("add", {"a": 1})]
    assert calls('Here: {"a": 1}') == []


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        (CALL, "none"),
        (CALL.replace("add", "pay"), "auto"),
        ('{"name": "add"}', "auto"),
        ("No", FORCED),
    ],
)
def test_other_text_is_left_alone(text, choice):
    assert calls(text, choice) == []
