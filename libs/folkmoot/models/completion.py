"""What a model answered, in short."""

from dataclasses import dataclass
from typing import Self

from folkmoot.wire.content import Json


@dataclass(frozen=True)
class Completion:
    """A model's answer, in plain JSON values so that it can be journaled."""

    text: str
    """The answer. If there is none, the tool calls, or else the model's reasoning."""
    model: str
    """The model that answered, as the server names it."""
    input_tokens: int
    """What the prompt cost; never zero."""
    output_tokens: int
    """What the answer cost; zero only for latent steps."""
    finish_reason: str
    """As the server gave it: "length" means that the answer was cut off."""
    estimated: bool
    """Whether a count is our estimate, because the server left it out."""

    @classmethod
    def of(cls, chat: Json) -> Self:
        """The first choice of a reply that `read_chat` has read."""
        choice, usage = chat["choices"][0], chat["usage"]
        message = choice["message"]
        content = message["content"] or ""
        calls = [call["function"] for call in message.get("tool_calls", ())]
        instead = " ".join(f"{call['name']}({call['arguments']})" for call in calls)
        return cls(
            content if content.strip() else instead or message.get("reasoning", content),
            chat["model"],
            usage["prompt_tokens"],
            usage["completion_tokens"],
            choice["finish_reason"],
            usage["estimated"],
        )
