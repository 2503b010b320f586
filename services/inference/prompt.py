"""From a chat's messages to a recipe, by the model's own template."""

import secrets
from collections.abc import Sequence

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

from .recipe import Part, Quote, Recipe, Text, Thought
from .request import Message, Refusal


def recipe_for(
    messages: Sequence[Message],
    tokenizer: PreTrainedTokenizerFast,
    after: Recipe | None = None,
    quotes: Sequence[Quote] = (),
) -> Recipe:
    """With `after`, the messages go on from the answer that it ends with."""
    gap = secrets.token_hex(16)  # No text can pass for it.
    chat = [
        {"role": message.template_role, "content": message.text(lambda n: f"{gap}{n}{gap}")}
        for message in messages
    ]
    if after:
        chat = [_said("user", "?"), _said("assistant", gap), *_without_system(chat)]
    try:
        text = str(tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
    except TemplateError as error:
        refusal = f"The model's chat template refuses these messages: {error}"
        raise Refusal("invalid_request", refusal, param="messages") from error

    parts: list[Part] = [*after.parts] if after else []
    pieces = text.split(gap)[bool(after) :]
    if parts and isinstance(parts[-1], Thought):
        # It trails off. Ended like an answer, it would teach the model to stop after a few words.
        pieces[0] = " ..." + pieces[0].removeprefix(tokenizer.eos_token or "")
    for n, piece in enumerate(pieces):
        if n % 2 == 0:
            tokens = tokenizer.encode(piece, add_special_tokens=False, verbose=False)
            parts.append(Text(tuple(tokens)))
        elif int(piece) < len(quotes):
            parts.append(quotes[int(piece)])
        else:
            refusal = f"A message quotes cache {piece}, which is not in handoff.reads."
            raise Refusal("invalid_request", refusal, param="messages")
    return Recipe(tuple(parts))


def _without_system(chat: list[dict[str, str]]) -> list[dict[str, str]]:
    """Many templates allow a system message only at the start, so it opens the user's turn."""
    match chat:
        case [{"role": "system", "content": system}, {"role": "user", "content": user}, *rest]:
            return [_said("user", f"{system}\n\n{user}"), *rest]
    return chat


def _said(role: str, text: str) -> dict[str, str]:
    return {"role": role, "content": text}
