"""Users' JSON goes to the page as text, because JavaScript would round its 64-bit numbers."""

from dataclasses import dataclass

from folkmoot.wire.content import Json, encode


@dataclass(frozen=True, slots=True)
class Content:
    json: str
    clipped: bool

    @classmethod
    def of(cls, value: Json, most: int | None = None) -> "Content":
        text = encode(value).decode()
        return cls(text[:most], most is not None and len(text) > most)
