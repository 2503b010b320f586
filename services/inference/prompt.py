"""From a chat's messages to a recipe, by the model's own template."""

import re
import secrets
from collections.abc import Sequence
from functools import partial

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

from .recipe import Part, Quote, Recipe, Text, Thought
from .request import Message, Refusal

# Latent steps are an aside within the user's turn. As turns of the assistant's own they would be
# examples to it, and it would break off its answer after a few words as they do.
_ASIDE_OPENS = "\n\n(First thoughts:"
_ASIDE_CLOSES = ")\n\n"


def recipe_for(
    messages: Sequence[Message],
    tokenizer: PreTrainedTokenizerFast,
    after: Recipe | None = None,
    quotes: Sequence[Quote] = (),
    thought: Thought | None = None,
) -> Recipe:
    """With `after`, the messages go on from its last part. `thought` stands for an answer."""
    gap, end, seam = (secrets.token_hex(16) for _ in range(3))  # No text can pass for these.
    # A seam splits each control token, so that no message can end its turn and open another.
    disarmed = partial(_controls(tokenizer).sub, rf"\g<0>{seam}")
    chat = [
        _said(message.template_role, disarmed(message.text(lambda n: f"{gap}{n}{gap}")))
        for message in messages
    ]
    if after:
        chat = _going_on(_without_system(chat), after.parts[-1], gap)
    if thought:
        chat[-1]["content"] += _ASIDE_OPENS + end
    try:
        text = str(tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
    except TemplateError as error:
        refusal = f"The model's chat template refuses these messages: {error}"
        raise Refusal("invalid_request", refusal, param="messages") from error

    parts: list[Part] = [*after.parts] if after else []
    for n, piece in enumerate(text.partition(end)[0].split(gap)[bool(after) :]):
        if n % 2 == 0:
            runs = tokenizer(piece.split(seam), add_special_tokens=False, verbose=False).input_ids
            parts.append(Text(tuple(token for run in runs for token in run)))
        elif int(piece) < len(quotes):
            parts.append(quotes[int(piece)])
        else:
            refusal = f"A message quotes cache {piece}, which is not in handoff.reads."
            raise Refusal("invalid_request", refusal, param="messages")
    return Recipe((*parts, thought) if thought else tuple(parts))


def _controls(tokenizer: PreTrainedTokenizerFast) -> re.Pattern[str]:
    """Matches the first character of each control token."""
    added = tokenizer.added_tokens_decoder.values()
    controls = "|".join(re.escape(each.content) for each in added if each.special)
    return re.compile(f"(?={controls or '(?!)'}).")


def _going_on(chat: list[dict[str, str]], last: Part, gap: str) -> list[dict[str, str]]:
    """A chat in which all up to `gap` stands for what a cache holds."""
    if not isinstance(last, Thought):
        return [_said("user", "?"), _said("assistant", gap), *chat]
    if chat[0]["role"] == "assistant":
        return [_said("user", gap + _ASIDE_CLOSES), *chat]
    return [_said("user", gap + _ASIDE_CLOSES + chat[0]["content"]), *chat[1:]]


def _without_system(chat: list[dict[str, str]]) -> list[dict[str, str]]:
    """Many templates allow a system message only at the start, so it opens the user's turn."""
    match chat:
        case [{"role": "system", "content": system}, {"role": "user", "content": user}, *rest]:
            return [_said("user", f"{system}\n\n{user}"), *rest]
    return chat


def _said(role: str, text: str) -> dict[str, str]:
    return {"role": role, "content": text}
