from folkmoot.v1 import envelope_pb2 as _envelope_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENDING_NONE: _ClassVar[Ending]
    DONE: _ClassVar[Ending]
    FAILED: _ClassVar[Ending]
    CANCELLED: _ClassVar[Ending]
ENDING_NONE: Ending
DONE: Ending
FAILED: Ending
CANCELLED: Ending

class Call(_message.Message):
    __slots__ = ("kind", "name", "request_digest", "occurrence", "started_at", "model", "input_tokens", "output_tokens", "micros", "cached_tokens")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_DIGEST_FIELD_NUMBER: _ClassVar[int]
    OCCURRENCE_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    INPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    MICROS_FIELD_NUMBER: _ClassVar[int]
    CACHED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    request_digest: bytes
    occurrence: int
    started_at: int
    model: str
    input_tokens: int
    output_tokens: int
    micros: int
    cached_tokens: int
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., request_digest: _Optional[bytes] = ..., occurrence: _Optional[int] = ..., started_at: _Optional[int] = ..., model: _Optional[str] = ..., input_tokens: _Optional[int] = ..., output_tokens: _Optional[int] = ..., micros: _Optional[int] = ..., cached_tokens: _Optional[int] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("version", "sender", "certificate", "content_digest", "journal", "index", "previous", "task", "machine", "at", "message", "alarm", "call", "position", "outputs", "ending")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_DIGEST_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    MACHINE_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ALARM_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    version: int
    sender: str
    certificate: bytes
    content_digest: bytes
    journal: str
    index: int
    previous: bytes
    task: str
    machine: str
    at: int
    message: bytes
    alarm: bool
    call: Call
    position: int
    outputs: _containers.RepeatedScalarFieldContainer[bytes]
    ending: Ending
    def __init__(self, version: _Optional[int] = ..., sender: _Optional[str] = ..., certificate: _Optional[bytes] = ..., content_digest: _Optional[bytes] = ..., journal: _Optional[str] = ..., index: _Optional[int] = ..., previous: _Optional[bytes] = ..., task: _Optional[str] = ..., machine: _Optional[str] = ..., at: _Optional[int] = ..., message: _Optional[bytes] = ..., alarm: _Optional[bool] = ..., call: _Optional[_Union[Call, _Mapping]] = ..., position: _Optional[int] = ..., outputs: _Optional[_Iterable[bytes]] = ..., ending: _Optional[_Union[Ending, str]] = ...) -> None: ...

class StoredEntry(_message.Message):
    __slots__ = ("entry", "input", "outputs", "previous_position")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_POSITION_FIELD_NUMBER: _ClassVar[int]
    entry: _envelope_pb2.Signed
    input: _envelope_pb2.Signed
    outputs: _containers.RepeatedCompositeFieldContainer[_envelope_pb2.Signed]
    previous_position: int
    def __init__(self, entry: _Optional[_Union[_envelope_pb2.Signed, _Mapping]] = ..., input: _Optional[_Union[_envelope_pb2.Signed, _Mapping]] = ..., outputs: _Optional[_Iterable[_Union[_envelope_pb2.Signed, _Mapping]]] = ..., previous_position: _Optional[int] = ...) -> None: ...

class Timer(_message.Message):
    __slots__ = ("version", "journal", "due")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    version: int
    journal: str
    due: int
    def __init__(self, version: _Optional[int] = ..., journal: _Optional[str] = ..., due: _Optional[int] = ...) -> None: ...
