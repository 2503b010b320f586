"""Single attempts at a model server."""

import asyncio
from collections.abc import Awaitable
from json import JSONDecodeError
from typing import TypeVar

import httpx2
import openai

from folkmoot.wire.content import Json

from .endpoint import Endpoint
from .faults import Fault, refusal
from .replies import read_chat, read_first_model
from .streaming import Streamed, broken_off

T = TypeVar("T")

_CHAT = "/chat/completions"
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

    async def chat(self, body: Json, streamed: Streamed | None) -> Json:
        if streamed:
            return read_chat(await self._send(self._stream(body, streamed)), body)
        # The library's typed calls do not validate a reply, so take the bytes and read them here.
        request = self._openai.post(_CHAT, body=body, cast_to=bytes, options=self._options)
        return read_chat(await self._send(request), body)

    async def _stream(self, body: Json, streamed: Streamed) -> Json:
        stream = await self._openai.post(
            _CHAT,
            body={**body, "stream": True, "stream_options": {"include_usage": True}},
            cast_to=object,
            options=self._options,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        async with stream:
            if "event-stream" not in stream.response.headers.get("content-type", ""):
                return await stream.response.aread()  # The server ignores `stream`.
            async for chunk in stream:
                streamed.add(chunk)
        return streamed.whole()

    async def aclose(self) -> None:
        await self._openai.close()

    async def _send(self, request: Awaitable[T]) -> T:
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
        except (openai.APIError, httpx2.RequestError, JSONDecodeError) as error:
            raise broken_off(str(error)) from None
