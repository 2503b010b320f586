"""The part of a skill's `Context` that talks to models."""

from dataclasses import asdict, replace
from typing import Any, TypeVar, overload

from pydantic import TypeAdapter

from folkmoot.models import Completion, Prompt, parse_output
from folkmoot.protocols.budget import Cost
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, encode, pack
from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")

OUTPUT_TRIES = 3
_BYTES_A_TOKEN = 3
"""On the low side, so that a prompt's cost is rather over- than underestimated."""


class Generation:
    def __init__(self, work: Work) -> None:
        self._work = work

    @overload
    async def generate(
        self,
        prompt: str,
        *,
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        temperature: float = 0,
    ) -> str: ...
    @overload
    async def generate(
        self,
        prompt: str,
        *,
        output: type[T],
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        temperature: float = 0,
    ) -> T: ...
    async def generate(
        self,
        prompt: str,
        *,
        output: Any = str,
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        temperature: float = 0,
    ) -> Any:
        """Ask a model for text, or for a value of the type `output`.

        An answer that does not fit the type goes back to the model with the reason, twice at most.
        """
        messages = ((("system", system),) if system else ()) + (("user", prompt),)
        for reason in self._work.feedback:
            messages += (("user", f"An earlier answer was refused: {reason}"),)
        if output is str:
            return (await self._complete(model, Prompt(messages, max_tokens, temperature))).text

        adapter = TypeAdapter(output)
        for _ in range(OUTPUT_TRIES):
            asked = Prompt(messages, max_tokens, temperature, adapter.json_schema())
            completion = await self._complete(model, asked)
            try:
                return parse_output(completion, adapter)
            except FolkmootError as error:
                fault = error
                messages += (("assistant", completion.text), ("user", f"{error.message}."))
        raise FolkmootError(
            fault.code,
            f"the model {model!r} gave no usable answer in {OUTPUT_TRIES} tries. {fault.message}",
            fault.remedy,
        )

    async def _complete(self, model: str, prompt: Prompt) -> Completion:
        async def make(call: Call) -> Json:
            client = await self._work.models.client(model)
            held, affordable = self._reserve(prompt)
            try:
                completion = await client.complete(affordable)
            finally:
                self._spend(-held)
            call.model = completion.model
            call.input_tokens, call.output_tokens = (
                completion.input_tokens,
                completion.output_tokens,
            )
            self._spend(call.input_tokens + call.output_tokens)
            pack(completion.text)
            return {"prompt": asdict(affordable), "completion": asdict(completion)}

        pack(prompt.messages)
        returned, replayed = await self._work.calls.once("model", model, asdict(prompt), make)
        if replayed:
            self._spend(returned.call.input_tokens + returned.call.output_tokens)
        return Completion(**returned.result["completion"])

    def _reserve(self, prompt: Prompt) -> tuple[int, Prompt]:
        """Hold the most that a call can cost, cutting its answer short if the budget must."""
        if (left := self._work.purse.left.get("tokens")) is None:
            return 0, prompt
        reading = len(encode(prompt.messages)) // _BYTES_A_TOKEN
        writing = min(prompt.max_tokens, left - reading)
        if writing <= 0:
            raise FolkmootError(
                Code.OVER_BUDGET,
                f"a prompt of about {reading} tokens exceeds the {max(left, 0)} left",
                "Raise the flow's `budget.tokens`.",
            )
        self._spend(reading + writing)
        return reading + writing, replace(prompt, max_tokens=writing)

    def _spend(self, tokens: int) -> None:
        self._work.purse.spend(Cost(tokens))
