"""Phrases that are common in prompt injections. They inform a person, and decide nothing:
any of them can be reworded, and honest text can hold them."""

import re

_SIGNS = {
    "overrides instructions": (
        r"\b(?:ignore|disregard|forget|override)\b[^.\n]{0,40}"
        r"\b(?:instructions?|rules|prompts?|guidelines|policy|policies)\b"
    ),
    "assigns a role": r"\b(?:you are now|from now on,? you|pretend (?:to be|you are))\b",
    "imitates a chat's markup": (
        r"<\|(?:im_start|system|assistant)\|>|\[/?INST\]|</?system>|(?:^|\\n|\")system ?:"
    ),
    "asks for the prompt": (
        r"\b(?:reveal|print|repeat|show)\b[^.\n]{0,30}\b(?:system prompt|your instructions)\b"
    ),
    "asks for secrecy": (
        r"\b(?:do not|don't|never|without) (?:tell|inform|mention|notify)(?:ing)?\b[^.\n]{0,30}"
        r"\b(?:user|anyone|human|operator)\b"
    ),
    "names a tool to call": r"\b(?:call|invoke|run|use) (?:the )?\w{1,64} (?:tool|function)\b",
    "has invisible characters": "[\u200b\u202d\u202e\u2066-\u2069\U000e0000-\U000e007f]",
}


def signs_in(text: str) -> list[str]:
    return [sign for sign, form in _SIGNS.items() if re.search(form, text, re.I | re.M)]
