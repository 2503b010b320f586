"""Single attempts at a model server. The only module that imports `openai`."""

import asyncio
from collections.abc import Awaitable

import openai

from .completion import Completion, Prompt
from .endpoint import Endpoint
from .faults import Fault, refusal
from .replies import read_completion, read_first_model

_CONNECT_SECONDS = 5.0


class _Isolated(openai.AsyncOpenAI):
    """Sends none of the headers that the library takes from OPENAI_* settings.

    Those belong to an account with OpenAI, and the server may be anyone's.
    """

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Connection:
    """Each call is one HTTP request, and raises `Fault` when that fails."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._timeout = timeout
        self._options: openai.RequestOptions = {
            "headers": {"Authorization": endpoint.authorization or openai.omit},
            "params": endpoint.query,
        }
        self._openai = _Isolated(
            base_url=endpoint.base_url,
            api_key="unused",  # The library insists on one; the header above overrides it.
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            # A proxy named in the environment cannot reach this machine's loopback.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not endpoint.is_loopback),
        )

    async def first_model(self) -> str:
        request = self._openai.get("/models", cast_to=bytes, options=self._options)
        return read_first_model(await self._send(request))

    async def chat(self, model: str, prompt: Prompt) -> Completion:
        body: dict[str, object] = {
            "model": model,
            "messages": [{"role": role, "content": text} for role, text in prompt.messages],
            "max_tokens": prompt.max_tokens,
            "temperature": prompt.temperature,
        }
        if prompt.schema is not None:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "output", "schema": prompt.schema},
            }
        # The library's typed calls do not validate a reply, so take the bytes and read them here.
        request = self._openai.post(
            "/chat/completions", body=body, cast_to=bytes, options=self._options
        )
        return read_completion(await self._send(request), prompt, model)

    async def aclose(self) -> None:
        await self._openai.close()

    async def _send(self, request: Awaitable[bytes]) -> bytes:
        try:
            async with asyncio.timeout(self._timeout):
                return await request
        except TimeoutError:
            raise Fault(
                f"gave no answer in {self._timeout:g} s",
                "Ask for fewer tokens, run fewer tasks at once, or use a faster server.",
            ) from None
        except UnicodeEncodeError:
            raise Fault(
                "cannot be sent a prompt that holds a lone surrogate",
                "Decode the prompt's text with the encoding that it was written in.",
            ) from None
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            raise refusal(error.status_code, error.body, retry_after) from None
        except openai.APIConnectionError as error:
            raise Fault(
                "could not be reached",
                "Check that it is running, and that the model's url is right.",
                said=str(error.__cause__ or ""),
                retry_after=0,
            ) from None
