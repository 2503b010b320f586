import json

from fuzz.mutations import TEXTS, damaged, mutated

from folkmoot import FolkmootError
from folkmoot.wire.content import pack
from folkmoot.wire.event import STRUCTURED, from_batch, from_message, stored

ATTRIBUTES = {
    "specversion": "1.0",
    "id": "41",
    "source": "https://shop.example/orders",
    "type": "com.example.paid",
    "time": "2030-01-01T09:00:00.5+01:00",
    "subject": "zoe",
    "dataschema": "urn:order",
}
EVENTS = [
    {**ATTRIBUTES, "datacontenttype": "application/json", "data": {"sum": [12.5, 2**63]}},
    {**ATTRIBUTES, "datacontenttype": "text/plain; charset=utf-16", "data_base64": "//5hAA=="},
]


def outcome(read):
    """What is taken in must be stored, and read back the same, or it would be lost later."""
    try:
        events = read()
    except FolkmootError as error:
        assert error.code in ("malformed", "too_large", "invalid_input")
        return "refused"
    for event in events:
        assert all(isinstance(each, str) and each for each in (event.id, event.source, event.type))
        assert isinstance(event.fields.get("subject", ""), str)
        assert stored(pack(event.fields)) == event
    return "read"


def test_structured_events_and_batches(fuzz):
    def trial(dice):
        event = dice.choice(EVENTS)
        text = json.dumps(mutated(event, dice)).encode()
        body = dice.choice((text, damaged(json.dumps(event).encode(), dice)))
        if dice.random() < 0.3:
            return outcome(lambda: from_batch(b"[%s]" % body))
        return outcome(lambda: [from_message({"content-type": STRUCTURED}, body)])

    assert fuzz(trial, 600) == {"read", "refused"}


def test_binary_events(fuzz):
    def trial(dice):
        headers = {f"ce-{name}": value for name, value in ATTRIBUTES.items()}
        headers["content-type"] = dice.choice(EVENTS)["datacontenttype"]
        name = dice.choice([*headers, "ce-data", "ce-data_base64", "ce-", "ce-x"])
        true = headers.get(name, dice.choice(TEXTS))
        headers[name] = damaged(true.encode(), dice).decode("latin-1")
        body = dice.choice((b"{}", b"", damaged(b'{"a": [1.5, "\\u00e9"]}', dice)))
        return outcome(lambda: [from_message(headers, body)])

    assert fuzz(trial, 600) == {"read", "refused"}
