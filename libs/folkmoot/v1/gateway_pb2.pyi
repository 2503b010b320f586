from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class SubmitRequest(_message.Message):
    __slots__ = ("name", "input_json", "id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    input_json: str
    id: str
    def __init__(self, name: _Optional[str] = ..., input_json: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("task", "wait_seconds")
    TASK_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    task: str
    wait_seconds: int
    def __init__(self, task: _Optional[str] = ..., wait_seconds: _Optional[int] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("task", "state", "input_json", "output_json", "error", "code")
    TASK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    task: str
    state: str
    input_json: str
    output_json: str
    error: str
    code: str
    def __init__(self, task: _Optional[str] = ..., state: _Optional[str] = ..., input_json: _Optional[str] = ..., output_json: _Optional[str] = ..., error: _Optional[str] = ..., code: _Optional[str] = ...) -> None: ...
