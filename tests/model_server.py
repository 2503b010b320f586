"""A scripted OpenAI-compatible server on loopback.

    with ModelServer(lambda body: "Hello") as server:
        client = ModelClient(Endpoint(server.url))

A script is given each chat request's body, on that request's own thread, so it may block. It
returns the answer's text, a `Reply`, a `Fault`, a `Raw` or `HANG_UP`. A reply is streamed word by
word when the request asks for that.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = object()
"""Close the connection without a word, as a server that dies does."""


@dataclass(frozen=True)
class Reply:
    """A chat completion."""

    content: object
    finish_reason: str | None = "stop"
    usage: tuple[int, int] | None = (10, 5)
    """Input and output tokens; None leaves them out."""
    extra: dict = field(default_factory=dict)
    """More fields for the message, such as `reasoning`."""


@dataclass(frozen=True)
class Fault:
    """An error in OpenAI's shape."""

    status: int
    message: str = "A scripted fault"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Exactly this body."""

    body: str
    status: int = 200
    headers: dict = field(default_factory=dict)


def calling(name, arguments):
    """A reply that calls a tool. Text is sent as it is, so it can be malformed."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": text}}
    return Reply(None, "tool_calls", extra={"tool_calls": [call]})


def events(*chunks):
    """Exactly these chunks, as a stream."""
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return Raw(body, headers={"Content-Type": "text/event-stream"})


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def in_turn(*outcomes):
    """A script that gives these outcomes in order, and then keeps giving the last."""
    remaining = iter(outcomes)
    return lambda body: next(remaining, outcomes[-1])


class ModelServer:
    """Listens inside a `with` block. Entering it again is a restart on the same port."""

    def __init__(self, script, *, models=("scripted",)):
        self.script = script
        self.models = models
        self.requests = []
        """The body of each chat request, in order of arrival."""
        self.headers = []
        """The headers of each chat request, with their names in lower case."""
        self.port = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._http = _Http(("127.0.0.1", self.port), _Handler)
        self._http.scripted = self
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()


class _Http(ThreadingHTTPServer):
    request_queue_size = 256  # The default of 5 drops connections when tasks fan out.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.partition("?")[0] != "/v1/models":
            return self._send(Fault(404, "No such path"))
        models = [{"id": name, "object": "model"} for name in self.server.scripted.models]
        return self._send(Raw(json.dumps({"object": "list", "data": models})))

    def do_POST(self):
        scripted = self.server.scripted
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/chat/completions":
            return self._send(Fault(404, "No such path"))
        scripted.requests.append(body)
        scripted.headers.append({name.lower(): value for name, value in self.headers.items()})
        outcome = scripted.script(body)
        if body.get("stream") and isinstance(outcome, str | Reply):
            outcome = _streamed(Reply(outcome) if isinstance(outcome, str) else outcome, body)
        return self._send(outcome, body["model"])

    def _send(self, outcome, model=""):
        if outcome is HANG_UP:
            return
        raw = _render(outcome, model)
        content = raw.body.encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        with suppress(ConnectionError):  # Tests kill clients in mid-request.
            self.send_response(raw.status)
            for name, value in (headers | raw.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *args):
        """Keep the tests' output clean."""


def _streamed(reply, request):
    chunks = [delta(content=word) for word in re.findall(r"\s*\S+", reply.content or "")]
    for index, call in enumerate(reply.extra.get("tool_calls", ())):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        parts = [{"id": call["id"], "function": {"name": name}}]
        parts += [{"function": {"arguments": letter}} for letter in arguments]
        chunks += [delta(tool_calls=[{"index": index, **part}]) for part in parts]
    chunks.append(delta(reply.finish_reason))
    if reply.usage and request.get("stream_options", {}).get("include_usage"):
        usage = dict(zip(("prompt_tokens", "completion_tokens"), reply.usage, strict=True))
        chunks.append({"choices": [], "usage": usage})
    return events(*chunks)


def _render(outcome, model):
    match outcome:
        case Raw():
            return outcome
        case str():
            return _render(Reply(outcome), model)
        case Fault(status, message, code, headers):
            return Raw(json.dumps({"error": {"message": message, "code": code}}), status, headers)
        case Reply(content, finish_reason, usage, extra):
            message = {"role": "assistant", "content": content, **extra}
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            body = {"object": "chat.completion", "model": model, "choices": [choice]}
            if usage:
                body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
            return Raw(json.dumps(body))
    raise TypeError(f"A script cannot return {outcome!r}")
