from folkmoot.v1 import envelope_pb2 as _envelope_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Arrival(_message.Message):
    __slots__ = ("version", "stage", "caller", "at", "fingerprint", "traceparent", "event", "subjects", "again", "tasks", "openings", "signals", "faults")
    class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STORED: _ClassVar[Arrival.Stage]
        ROUTED: _ClassVar[Arrival.Stage]
        DONE: _ClassVar[Arrival.Stage]
    STORED: Arrival.Stage
    ROUTED: Arrival.Stage
    DONE: Arrival.Stage
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    SUBJECTS_FIELD_NUMBER: _ClassVar[int]
    AGAIN_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    OPENINGS_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    stage: Arrival.Stage
    caller: str
    at: int
    fingerprint: bytes
    traceparent: str
    event: bytes
    subjects: _containers.RepeatedScalarFieldContainer[str]
    again: bool
    tasks: _containers.RepeatedScalarFieldContainer[str]
    openings: _containers.RepeatedCompositeFieldContainer[_envelope_pb2.Signed]
    signals: _containers.RepeatedCompositeFieldContainer[Signal]
    faults: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., stage: _Optional[_Union[Arrival.Stage, str]] = ..., caller: _Optional[str] = ..., at: _Optional[int] = ..., fingerprint: _Optional[bytes] = ..., traceparent: _Optional[str] = ..., event: _Optional[bytes] = ..., subjects: _Optional[_Iterable[str]] = ..., again: _Optional[bool] = ..., tasks: _Optional[_Iterable[str]] = ..., openings: _Optional[_Iterable[_Union[_envelope_pb2.Signed, _Mapping]]] = ..., signals: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ..., faults: _Optional[_Iterable[str]] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("version", "key", "value", "labels", "at")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    version: int
    key: str
    value: bytes
    labels: _containers.ScalarMap[str, str]
    at: int
    def __init__(self, version: _Optional[int] = ..., key: _Optional[str] = ..., value: _Optional[bytes] = ..., labels: _Optional[_Mapping[str, str]] = ..., at: _Optional[int] = ...) -> None: ...
