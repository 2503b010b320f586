"""Holding a model to a JSON Schema, one token at a time."""

from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer

from .request import JsonSchema, Refusal


class Grammar:
    """The state of one answer within its schema."""

    def __init__(self, vocabulary: LLTokenizer, schema: JsonSchema) -> None:
        definition = _closed(schema.definition)
        definition.pop("x-guidance", None)  # Through it a schema could set the options below.
        grammar = LLMatcher.grammar_from_json_schema(
            definition,
            overrides={
                # Given the choice, a model can write whitespace until its tokens run out.
                "whitespace_flexible": False,
                "item_separator": ", ",
                "key_separator": ": ",
                "coerce_one_of": not schema.strict,
                "lenient": not schema.strict,
            },
        )
        self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
        self._check()

    @property
    def complete(self) -> bool:
        """Whether nothing more may be written."""
        return self._matcher.is_stopped()

    def mask(self, logits: torch.Tensor) -> torch.Tensor:
        """Rule out the tokens that cannot come next."""
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        self._check()
        return logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)

    def advance(self, token: int) -> list[int]:
        """Take a token. Returns it with those that must follow, which need no sampling."""
        self._matcher.consume_token(token)
        forced = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(forced)
        self._check()
        return [token, *forced]

    def _check(self) -> None:
        if self._matcher.is_error():
            reason = self._matcher.get_error().partition("\n")[0]
            raise Refusal(
                "invalid_schema",
                f"The schema cannot be enforced: {reason}",
                param="response_format",
            )


def _closed(schema: Any) -> Any:
    """Allow an object only the properties that it lists, unless it says otherwise.

    JSON Schema allows others by default, and a small model invents them without end.
    """
    if isinstance(schema, list):
        return [_closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    listed = schema.get("properties")
    # Where properties come from several places, closing one would forbid the others'.
    if "allOf" in schema or (listed and schema.keys() & {"anyOf", "oneOf", "$ref"}):
        return schema
    for key in schema.keys() & {"items", "prefixItems", "anyOf", "oneOf", "additionalProperties"}:
        schema[key] = _closed(schema[key])
    for key in schema.keys() & {"properties", "$defs"}:
        if isinstance(schema[key], dict):
            schema[key] = {name: _closed(each) for name, each in schema[key].items()}
    required = schema.get("required", [])
    if listed and isinstance(listed, dict) and isinstance(required, list):
        schema.setdefault("additionalProperties", any(str(key) not in listed for key in required))
    return schema
