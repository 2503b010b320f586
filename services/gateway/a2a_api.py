"""Flows as an A2A 1.0 agent: its card, and the JSON-RPC binding.

The SDK gives the types and the errors. Its server is not used, as that keeps tasks of its own, and
turns whole numbers into doubles.
"""

from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version

from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from a2a.utils.error_handlers import build_error_details
from a2a.utils.proto_utils import validate_proto_required_fields
from fastapi import Request, Response
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError, Message

from folkmoot.flow.engine import Flow
from folkmoot.project.tokens import RUN
from folkmoot.wire.content import Json, encode, token, unpack
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import media_type
from folkmoot.wire.parts import JSON, TEXT, takes_files

from .a2a_methods import Methods
from .gateway import Gateway
from .problems import problem
from .sse import event_stream

_METHODS: dict[str, tuple[type[Message], str]] = {
    "SendMessage": (pb.SendMessageRequest, "send"),
    "SendStreamingMessage": (pb.SendMessageRequest, "send_and_stream"),
    "GetTask": (pb.GetTaskRequest, "get"),
    "ListTasks": (pb.ListTasksRequest, "list"),
    "CancelTask": (pb.CancelTaskRequest, "cancel"),
    "SubscribeToTask": (pb.SubscribeToTaskRequest, "subscribe"),
}
_NOT_OFFERED: dict[str, type[errors.A2AError]] = {
    "CreateTaskPushNotificationConfig": errors.PushNotificationNotSupportedError,
    "GetTaskPushNotificationConfig": errors.PushNotificationNotSupportedError,
    "ListTaskPushNotificationConfigs": errors.PushNotificationNotSupportedError,
    "DeleteTaskPushNotificationConfig": errors.PushNotificationNotSupportedError,
    "GetExtendedAgentCard": errors.UnsupportedOperationError,
}
_LEFT_TO_HTTP = (Code.UNAUTHORIZED, Code.FORBIDDEN, Code.OVERLOADED, Code.UNREACHABLE)


async def card(gateway: Gateway, request: Request) -> Response:
    """Each token has its own, with the flows that it may run."""
    request["bearer"].require(RUN)
    flows, only = gateway.flows(request["bearer"]), request.path_params.get("flow", "")
    if only and only not in flows:
        return problem(404, Code.UNKNOWN_NAME, f"this token may run no flow {only[:100]!r}")
    flows = {only: flows[only]} if only else flows
    url = f"{request.base_url}a2a/{only}".rstrip("/")
    body = encode(
        {
            "name": only or "Folkmoot",
            "description": _described(only, flows[only]) if only else _how_to_choose(flows),
            "version": version("folkmoot"),
            "supportedInterfaces": [
                {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
            ],
            "capabilities": {"streaming": True},
            "securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
            "securityRequirements": [{"schemes": {"token": {}}}],
            "defaultInputModes": [JSON, TEXT],
            "defaultOutputModes": [JSON, TEXT],
            "skills": [_skill(name, flow) for name, flow in flows.items()],
        }
    )
    headers = {"Cache-Control": "private, max-age=60", "ETag": f'"{token(body.decode())}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=JSON)


async def call(gateway: Gateway, request: Request) -> Response:
    id = None
    try:
        body = await _body(request)
        id = body.get("id")
        method, params = _method(request, body)
        flow, traceparent = request.path_params.get("flow"), request.headers.get("traceparent")
        methods = Methods(gateway, request["bearer"], flow or "", traceparent or "", body["params"])
        result = await getattr(methods, method)(params)
    except (errors.A2AError, FolkmootError) as error:
        return Response(_reply(id, error=_as_json(error)), media_type=JSON)
    if isinstance(result, AsyncIterator):
        return await event_stream(result, lambda each: b"data: %b\n\n" % _reply(id, result=each))
    return Response(_reply(id, result=result), media_type=JSON)


async def _body(request: Request) -> Json:
    if media_type(request.headers.get("content-type", JSON)) not in (JSON, "application/a2a+json"):
        raise errors.ContentTypeNotSupportedError(f"Content-Type: it must be {JSON}")
    try:
        body = unpack(await request.body())
    except FolkmootError as error:
        raise errors.JSONParseError(error.message) from None
    if not isinstance(body, dict):
        raise errors.InvalidRequestError("the body must be one object; batches are not taken")
    if type(body.get("id")) not in (str, int, type(None)):
        raise errors.InvalidRequestError("id: it must be a string or a whole number")
    return {"params": {}, **body}


def _method(request: Request, body: Json) -> tuple[str, Message]:
    if body.get("jsonrpc") != "2.0":
        raise errors.InvalidRequestError('jsonrpc: it must be "2.0"')
    if not isinstance(name := body.get("method"), str):
        raise errors.InvalidRequestError("method: it must be a string")
    spoken = request.headers.get("a2a-version") or request.query_params.get("A2A-Version")
    # With no version, the names of 1.0's methods leave no doubt, and 0.3's all have a slash.
    if spoken.partition(".")[0] != "1" if spoken else "/" in name:
        raise errors.VersionNotSupportedError("A2A-Version: only 1.0 is spoken here")
    if name in _NOT_OFFERED:
        raise _NOT_OFFERED[name](f"method: {name} is not offered here")
    if name not in _METHODS:
        raise errors.MethodNotFoundError(f"method: it must be one of {', '.join(_METHODS)}")
    kind, method = _METHODS[name]
    if not isinstance(body["params"], dict):
        raise errors.InvalidParamsError("params: it must be an object")
    try:
        validate_proto_required_fields(params := ParseDict(body["params"], kind(), True))
    except (ParseError, DecodeError) as error:
        raise errors.InvalidParamsError(f"params: {str(error)[:400]}") from None
    except errors.InvalidParamsError as error:
        fields = ", ".join(each["field"] for each in (error.data or {})["errors"][:10])
        raise errors.InvalidParamsError(f"params: missing or empty: {fields}") from None
    return method, params


def _as_json(error: errors.A2AError | FolkmootError) -> Json:
    if isinstance(error, FolkmootError):
        if error.code in _LEFT_TO_HTTP:
            raise error
        unknown = error.code == Code.UNKNOWN_TASK
        error = (errors.TaskNotFoundError if unknown else errors.InvalidParamsError)(str(error))
    code = errors.JSON_RPC_ERROR_CODE_MAP[type(error)]
    return {"code": code, "message": error.message, "data": build_error_details(error)}


def _reply(id: Json, **outcome: Json) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, **outcome})


def _skill(name: str, flow: Flow) -> Json:
    files = {"inputModes": [JSON, TEXT, "*/*"]} if takes_files(flow.input) else {}
    return {
        "id": name,
        "name": name,
        "description": _described(name, flow),
        "tags": ["flow"],
        **files,
    }


def _described(name: str, flow: Flow) -> str:
    """A card has no place for schemas, and is read by models."""
    schemas = (("input", flow.input), ("output", flow.output))
    told = (f"Its {side} fits the JSON Schema {encode(s).decode()}" for side, s in schemas if s)
    return "\n".join([flow.description or f"Runs the flow {name}.", *told])


def _how_to_choose(flows: Mapping[str, Flow]) -> str:
    choice = " Name one by its id, as `skill` in the message's metadata." if len(flows) > 1 else ""
    return f"Runs flows, each of which is a skill.{choice}"
