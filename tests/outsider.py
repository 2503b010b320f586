"""A system that talks to the gateway with plain HTTP and gRPC."""

import contextlib
import http.client
import json
import uuid
from dataclasses import dataclass

import grpc
import pytest

from folkmoot.v1.gateway_pb2 import GetRequest, SubmitRequest
from folkmoot.v1.gateway_pb2_grpc import GatewayStub

STRUCTURED = {"content-type": "application/cloudevents+json"}
BATCH = {"content-type": "application/cloudevents-batch+json"}


def attributes(type, **more):
    return {"specversion": "1.0", "id": uuid.uuid4().hex, "source": "/desk", "type": type, **more}


def binary(attributes):
    return {f"ce-{name}": value for name, value in attributes.items()}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    json: dict

    @property
    def problem(self):
        assert self.headers["content-type"] == "application/problem+json"
        assert self.json["status"] == self.status
        return self.status, self.json["code"]


@dataclass
class Client:
    addresses: dict
    token: str

    def request(self, method, path, body=None, headers=()):
        server = http.client.HTTPConnection(self.addresses["http"].removeprefix("http://"))
        with contextlib.closing(server):
            server.request(method, path, body, dict(headers, authorization=f"Bearer {self.token}"))
            answer = server.getresponse()
            return Answer(answer.status, answer.headers, json.load(answer))

    def post(self, body, headers):
        return self.request("POST", "/v1/events", body, headers)

    def publish(self, attributes, data, **headers):
        return self.post(json.dumps({**attributes, "data": data}), STRUCTURED | headers)

    def send(self, path, body, **headers):
        return self.request("POST", path, json.dumps(body), headers)

    @contextlib.contextmanager
    def watching(self, query="", **headers):
        """The response, and its events as (id, task)."""
        server = http.client.HTTPConnection(
            self.addresses["http"].removeprefix("http://"), timeout=60
        )
        with contextlib.closing(server):
            headers["authorization"] = f"Bearer {self.token}"
            server.request("GET", f"/v1/watch?{query}", headers=headers)
            answer = server.getresponse()
            yield answer, server_events(answer)

    def outputs(self, accepted):
        assert accepted.status == 202, accepted.json
        tasks = accepted.json["tasks"]
        return [self.request("GET", f"/v1/tasks/{id}?wait=20").json["output"] for id in tasks]

    def call(self, method, request, **metadata):
        metadata["authorization"] = f"Bearer {self.token}"
        with grpc.insecure_channel(self.addresses["grpc"]) as channel:
            answer = getattr(GatewayStub(channel), method)(request, metadata=list(metadata.items()))
            return list(answer) if method == "Watch" else answer

    def submit(self, name, input, id="", **metadata):
        request = SubmitRequest(name=name, input_json=json.dumps(input), id=id)
        return self.call("Submit", request, **metadata)

    def get(self, task, wait=0):
        return self.call("Get", GetRequest(task=task, wait_seconds=wait))


def refusal(call, *arguments):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments)
    return raised.value.code().name, dict(raised.value.trailing_metadata()).get("folkmoot-code")


def server_events(lines):
    fields = {}
    for line in lines:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name:
            fields[name] = value
        elif "id" in fields:
            yield fields["id"], json.loads(fields.get("data", "null"))
            fields = {}
