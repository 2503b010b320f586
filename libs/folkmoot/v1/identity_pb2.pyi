from folkmoot.v1 import envelope_pb2 as _envelope_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSPECIFIED: _ClassVar[Role]
    ISSUER: _ClassVar[Role]
    OWNER: _ClassVar[Role]
    AGENT: _ClassVar[Role]
ROLE_UNSPECIFIED: Role
ISSUER: Role
OWNER: Role
AGENT: Role

class Certificate(_message.Message):
    __slots__ = ("version", "role", "name", "signing_key", "encryption_key", "certified_by", "names", "login_key", "generation", "skills", "count", "rate", "storage")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIGNING_KEY_FIELD_NUMBER: _ClassVar[int]
    ENCRYPTION_KEY_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_BY_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    LOGIN_KEY_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    SKILLS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    STORAGE_FIELD_NUMBER: _ClassVar[int]
    version: int
    role: Role
    name: str
    signing_key: bytes
    encryption_key: bytes
    certified_by: bytes
    names: _containers.RepeatedScalarFieldContainer[str]
    login_key: str
    generation: int
    skills: _containers.RepeatedScalarFieldContainer[str]
    count: int
    rate: int
    storage: int
    def __init__(self, version: _Optional[int] = ..., role: _Optional[_Union[Role, str]] = ..., name: _Optional[str] = ..., signing_key: _Optional[bytes] = ..., encryption_key: _Optional[bytes] = ..., certified_by: _Optional[bytes] = ..., names: _Optional[_Iterable[str]] = ..., login_key: _Optional[str] = ..., generation: _Optional[int] = ..., skills: _Optional[_Iterable[str]] = ..., count: _Optional[int] = ..., rate: _Optional[int] = ..., storage: _Optional[int] = ...) -> None: ...

class Chain(_message.Message):
    __slots__ = ("issuer", "owner", "agent")
    ISSUER_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    issuer: _envelope_pb2.Signed
    owner: _envelope_pb2.Signed
    agent: _envelope_pb2.Signed
    def __init__(self, issuer: _Optional[_Union[_envelope_pb2.Signed, _Mapping]] = ..., owner: _Optional[_Union[_envelope_pb2.Signed, _Mapping]] = ..., agent: _Optional[_Union[_envelope_pb2.Signed, _Mapping]] = ...) -> None: ...

class Revocation(_message.Message):
    __slots__ = ("version", "signing_key", "revoked_by", "compromised_since")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SIGNING_KEY_FIELD_NUMBER: _ClassVar[int]
    REVOKED_BY_FIELD_NUMBER: _ClassVar[int]
    COMPROMISED_SINCE_FIELD_NUMBER: _ClassVar[int]
    version: int
    signing_key: bytes
    revoked_by: bytes
    compromised_since: int
    def __init__(self, version: _Optional[int] = ..., signing_key: _Optional[bytes] = ..., revoked_by: _Optional[bytes] = ..., compromised_since: _Optional[int] = ...) -> None: ...
