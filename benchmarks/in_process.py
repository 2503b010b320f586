"""The inference service's model in this process, for experiments that need no stack."""

import argparse
from collections.abc import Sequence

from folkmoot.flow.inference import Inference
from folkmoot.wire.content import Json
from folkmoot_services.inference.model import Answer, Handing, LocalModel
from folkmoot_services.inference.prompt import recipe_for
from folkmoot_services.inference.recipe import Recipe, Text
from folkmoot_services.inference.request import ChatRequest


def options(description: str | None, cases: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--cases", type=int, default=cases)
    parser.add_argument("--seed", type=int, default=1)
    return parser


def load(arguments: argparse.Namespace) -> LocalModel:
    return LocalModel.load(arguments.model, Inference(dtype=arguments.dtype))


async def ask(
    model: LocalModel,
    *parts: str | Recipe,
    max_tokens: int,
    after: Recipe | None = None,
    latent: int = 0,
) -> Answer:
    """One turn of the user's. A recipe in it stands for the answer that it ends with."""
    reads = [part for part in parts if isinstance(part, Recipe)]
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "cache", "index": reads.index(part)}
        for part in parts
    ]
    writing = model.write(_request(content, max_tokens), Handing(after, reads, latent))
    (answer,) = [each async for each in writing if isinstance(each, Answer)]
    return answer


def said(model: LocalModel, prompt: str, answer: str) -> Recipe:
    """A chat in which the model gave that very answer."""
    asked = recipe_for(_request(prompt, 1).messages, model.tokenizer)
    return asked.then(Text(tuple(model.tokenizer.encode(answer, add_special_tokens=False))))


def share(results: Sequence[bool]) -> str:
    return f"{sum(results)}/{len(results)} ({sum(results) / len(results):.0%})"


def _request(content: Json, max_tokens: int) -> ChatRequest:
    body = {"model": "", "messages": [{"role": "user", "content": content}], "temperature": 0}
    return ChatRequest.model_validate({**body, "max_tokens": max_tokens})
