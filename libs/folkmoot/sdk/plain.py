"""Users' values, as messages and journals hold them."""

from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.errors import Code, FolkmootError


def plain(value: Any) -> Json:
    """A copy in JSON's own types. Models, dataclasses and dates may lie at any depth."""
    try:
        return decode(pack(to_jsonable_python(value)))
    except (PydanticSerializationError, ValueError) as error:
        message = f"the value cannot be written as JSON: {error}"
        raise FolkmootError(Code.INVALID_INPUT, message, "Use a pydantic model.") from None
