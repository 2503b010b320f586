from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Performative(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PERFORMATIVE_UNSPECIFIED: _ClassVar[Performative]
    ACCEPT_PROPOSAL: _ClassVar[Performative]
    AGREE: _ClassVar[Performative]
    CANCEL: _ClassVar[Performative]
    CFP: _ClassVar[Performative]
    CONFIRM: _ClassVar[Performative]
    DISCONFIRM: _ClassVar[Performative]
    FAILURE: _ClassVar[Performative]
    INFORM: _ClassVar[Performative]
    INFORM_IF: _ClassVar[Performative]
    INFORM_REF: _ClassVar[Performative]
    NOT_UNDERSTOOD: _ClassVar[Performative]
    PROPAGATE: _ClassVar[Performative]
    PROPOSE: _ClassVar[Performative]
    PROXY: _ClassVar[Performative]
    QUERY_IF: _ClassVar[Performative]
    QUERY_REF: _ClassVar[Performative]
    REFUSE: _ClassVar[Performative]
    REJECT_PROPOSAL: _ClassVar[Performative]
    REQUEST: _ClassVar[Performative]
    REQUEST_WHEN: _ClassVar[Performative]
    REQUEST_WHENEVER: _ClassVar[Performative]
    SUBSCRIBE: _ClassVar[Performative]
PERFORMATIVE_UNSPECIFIED: Performative
ACCEPT_PROPOSAL: Performative
AGREE: Performative
CANCEL: Performative
CFP: Performative
CONFIRM: Performative
DISCONFIRM: Performative
FAILURE: Performative
INFORM: Performative
INFORM_IF: Performative
INFORM_REF: Performative
NOT_UNDERSTOOD: Performative
PROPAGATE: Performative
PROPOSE: Performative
PROXY: Performative
QUERY_IF: Performative
QUERY_REF: Performative
REFUSE: Performative
REJECT_PROPOSAL: Performative
REQUEST: Performative
REQUEST_WHEN: Performative
REQUEST_WHENEVER: Performative
SUBSCRIBE: Performative

class Signed(_message.Message):
    __slots__ = ("body", "signature", "salt", "content")
    BODY_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    SALT_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    body: bytes
    signature: bytes
    salt: bytes
    content: bytes
    def __init__(self, body: _Optional[bytes] = ..., signature: _Optional[bytes] = ..., salt: _Optional[bytes] = ..., content: _Optional[bytes] = ...) -> None: ...

class Budget(_message.Message):
    __slots__ = ("tokens", "depth", "micros", "hops", "leases")
    class LeasesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    MICROS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    tokens: int
    depth: int
    micros: int
    hops: int
    leases: _containers.ScalarMap[str, int]
    def __init__(self, tokens: _Optional[int] = ..., depth: _Optional[int] = ..., micros: _Optional[int] = ..., hops: _Optional[int] = ..., leases: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Spent(_message.Message):
    __slots__ = ("tokens", "micros", "hops", "waited", "left_work")
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    MICROS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    WAITED_FIELD_NUMBER: _ClassVar[int]
    LEFT_WORK_FIELD_NUMBER: _ClassVar[int]
    tokens: int
    micros: int
    hops: int
    waited: int
    left_work: bool
    def __init__(self, tokens: _Optional[int] = ..., micros: _Optional[int] = ..., hops: _Optional[int] = ..., waited: _Optional[int] = ..., left_work: _Optional[bool] = ...) -> None: ...

class Envelope(_message.Message):
    __slots__ = ("version", "sender", "certificate", "content_digest", "recipient", "task", "conversation", "reply", "protocol", "performative", "ontology", "skill", "step", "attempt", "causes", "trace_id", "span_id", "sent_at", "deadline", "budget", "spent", "labels", "acting_for")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_DIGEST_FIELD_NUMBER: _ClassVar[int]
    RECIPIENT_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    PERFORMATIVE_FIELD_NUMBER: _ClassVar[int]
    ONTOLOGY_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    SPAN_ID_FIELD_NUMBER: _ClassVar[int]
    SENT_AT_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    SPENT_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ACTING_FOR_FIELD_NUMBER: _ClassVar[int]
    version: int
    sender: str
    certificate: bytes
    content_digest: bytes
    recipient: str
    task: str
    conversation: str
    reply: bool
    protocol: str
    performative: Performative
    ontology: str
    skill: str
    step: str
    attempt: int
    causes: _containers.RepeatedScalarFieldContainer[bytes]
    trace_id: bytes
    span_id: bytes
    sent_at: int
    deadline: int
    budget: Budget
    spent: Spent
    labels: _containers.ScalarMap[str, str]
    acting_for: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., sender: _Optional[str] = ..., certificate: _Optional[bytes] = ..., content_digest: _Optional[bytes] = ..., recipient: _Optional[str] = ..., task: _Optional[str] = ..., conversation: _Optional[str] = ..., reply: _Optional[bool] = ..., protocol: _Optional[str] = ..., performative: _Optional[_Union[Performative, str]] = ..., ontology: _Optional[str] = ..., skill: _Optional[str] = ..., step: _Optional[str] = ..., attempt: _Optional[int] = ..., causes: _Optional[_Iterable[bytes]] = ..., trace_id: _Optional[bytes] = ..., span_id: _Optional[bytes] = ..., sent_at: _Optional[int] = ..., deadline: _Optional[int] = ..., budget: _Optional[_Union[Budget, _Mapping]] = ..., spent: _Optional[_Union[Spent, _Mapping]] = ..., labels: _Optional[_Mapping[str, str]] = ..., acting_for: _Optional[_Iterable[str]] = ...) -> None: ...
