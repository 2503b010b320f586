from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SubmitRequest(_message.Message):
    __slots__ = ("name", "input_json", "id", "subject")
    NAME_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    name: str
    input_json: str
    id: str
    subject: str
    def __init__(self, name: _Optional[str] = ..., input_json: _Optional[str] = ..., id: _Optional[str] = ..., subject: _Optional[str] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("task", "wait_seconds")
    TASK_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    task: str
    wait_seconds: int
    def __init__(self, task: _Optional[str] = ..., wait_seconds: _Optional[int] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("after", "limit", "state")
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    after: str
    limit: int
    state: str
    def __init__(self, after: _Optional[str] = ..., limit: _Optional[int] = ..., state: _Optional[str] = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("tasks", "next")
    TASKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    tasks: _containers.RepeatedCompositeFieldContainer[Task]
    next: str
    def __init__(self, tasks: _Optional[_Iterable[_Union[Task, _Mapping]]] = ..., next: _Optional[str] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("task", "after")
    TASK_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    task: str
    after: str
    def __init__(self, task: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("cursor", "task")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    task: Task
    def __init__(self, cursor: _Optional[str] = ..., task: _Optional[_Union[Task, _Mapping]] = ...) -> None: ...

class CancelRequest(_message.Message):
    __slots__ = ("task",)
    TASK_FIELD_NUMBER: _ClassVar[int]
    task: str
    def __init__(self, task: _Optional[str] = ...) -> None: ...

class ApproveRequest(_message.Message):
    __slots__ = ("task", "yes", "step", "note")
    TASK_FIELD_NUMBER: _ClassVar[int]
    YES_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    task: str
    yes: bool
    step: str
    note: str
    def __init__(self, task: _Optional[str] = ..., yes: _Optional[bool] = ..., step: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class PublishRequest(_message.Message):
    __slots__ = ("event_json",)
    EVENT_JSON_FIELD_NUMBER: _ClassVar[int]
    event_json: str
    def __init__(self, event_json: _Optional[str] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("event", "tasks", "kept", "repeat")
    EVENT_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    REPEAT_FIELD_NUMBER: _ClassVar[int]
    event: str
    tasks: _containers.RepeatedScalarFieldContainer[str]
    kept: str
    repeat: bool
    def __init__(self, event: _Optional[str] = ..., tasks: _Optional[_Iterable[str]] = ..., kept: _Optional[str] = ..., repeat: _Optional[bool] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("task", "state", "input_json", "output_json", "error", "code", "name", "approvals")
    TASK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    task: str
    state: str
    input_json: str
    output_json: str
    error: str
    code: str
    name: str
    approvals: _containers.RepeatedCompositeFieldContainer[Approval]
    def __init__(self, task: _Optional[str] = ..., state: _Optional[str] = ..., input_json: _Optional[str] = ..., output_json: _Optional[str] = ..., error: _Optional[str] = ..., code: _Optional[str] = ..., name: _Optional[str] = ..., approvals: _Optional[_Iterable[_Union[Approval, _Mapping]]] = ...) -> None: ...

class Approval(_message.Message):
    __slots__ = ("step", "about_json")
    STEP_FIELD_NUMBER: _ClassVar[int]
    ABOUT_JSON_FIELD_NUMBER: _ClassVar[int]
    step: str
    about_json: str
    def __init__(self, step: _Optional[str] = ..., about_json: _Optional[str] = ...) -> None: ...
