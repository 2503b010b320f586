"""Handles: a cache's recipe, sealed so that only this service reads it, and signed for one use.

A handle holds all that its cache is made from. So the service stores nothing that a crash could
lose, and erasing a task's messages erases its handles.
"""

import base64
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from folkmoot.models.passes import AT_WORK, FORGET, Pass
from folkmoot.project.authority import INFERENCE
from folkmoot.project.keys import Keys
from folkmoot.v1.envelope_pb2 import ACCEPT_PROPOSAL, REQUEST, Envelope
from folkmoot.wire.content import decode, digest, encode, token
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import AUDITOR

from .recipe import Recipe, from_json, to_json
from .request import Refusal

log = logging.getLogger("folkmoot.inference")

_PREFIX = "kv1."
_DOMAIN = b"folkmoot.v1.Handle\0"


class Notary:
    """Gives handles and honours them. The file `erased` lists tasks whose handles are void."""

    def __init__(self, keys: Keys, erased: Path) -> None:
        self._key = keys.signer.key
        self._box = SecretBox(digest(_DOMAIN, bytes(self._key)))
        self._root = keys.root
        self._file = erased
        self._erased = set(erased.read_text().split()) if erased.exists() else set()

    def order(self, shown: Pass) -> Envelope:
        """The order that a request serves, if the very agent that it was given to says so."""
        said, *orders = self._verified(shown, AT_WORK)
        if [each.id.hex() for each in orders] != [said.value]:
            raise _forbidden("The pass shows no order that its agent says it is serving.")
        order = orders[0].envelope
        # Whoever bid and lost was written to as well.
        is_order = order.performative in (REQUEST, ACCEPT_PROPOSAL)
        if not is_order or order.recipient != said.envelope.sender:
            raise _forbidden(f"The order was not given to {said.envelope.sender}.")
        if token(order.task) in self._erased:
            raise Refusal("task_erased", "The task has been erased, with its caches.", status=410)
        return order

    def give(self, recipe: Recipe, order: Envelope, weights: str, to: Sequence[str]) -> str:
        """For whomever the same asker orders, in the same task, to do a skill in `to`."""
        terms = {"weights": weights, "task": _task_of(order), "asker": order.sender, "to": to}
        sealed = self._box.encrypt(zlib.compress(encode(to_json(recipe))))
        signed = self._key.sign(_DOMAIN + encode(terms) + b"\n" + sealed)
        return _PREFIX + base64.urlsafe_b64encode(signed).decode()

    def open(self, handle: str, order: Envelope, weights: str) -> Recipe:
        try:
            signed = base64.urlsafe_b64decode(handle.removeprefix(_PREFIX))
            body = self._key.verify_key.verify(signed)
        except (CryptoError, ValueError):
            body = b""
        if not (handle.startswith(_PREFIX) and body.startswith(_DOMAIN)):
            raise _forbidden("A handle was not signed by this service, or has been altered.")
        written, _, sealed = body.removeprefix(_DOMAIN).partition(b"\n")
        terms, reader = decode(written), f"{order.recipient}.{order.skill}"
        if (terms["task"], terms["asker"]) != (_task_of(order), order.sender):
            raise _forbidden("A handle belongs to another task, or to another's part in it.")
        if not {order.skill, reader} & set(terms["to"]):
            raise _forbidden(
                f"A handle is for {' or '.join(terms['to']) or 'nobody'}, not {reader}."
            )
        if terms["weights"] != weights:
            message = "A handle is to a cache that other weights computed."
            raise Refusal("other_weights", message, param="handoff")
        return from_json(decode(zlib.decompress(self._box.decrypt(sealed))))

    def forget(self, shown: Pass) -> None:
        said, *_ = self._verified(shown, FORGET)
        if said.envelope.sender != AUDITOR:
            raise _forbidden("Only the auditor erases.")
        new = {token(task) for task in said.value} - self._erased
        self._erased |= new
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a") as file:
                file.writelines(f"\n{each}" for each in new)
        except OSError as error:  # A container's files may be read-only.
            log.warning("erased tasks are remembered only until this process ends: %s", error)

    def _verified(self, shown: Pass, ontology: str) -> list[Message]:
        try:
            messages = shown.verified(self._root)
        except FolkmootError as error:
            raise _forbidden(f"The pass is not valid: {error.message}.") from None
        said = messages[0].envelope
        if (said.recipient, said.ontology) != (INFERENCE, ontology) or messages[0].value is None:
            raise _forbidden("The pass was signed for something else.")
        return messages


def _task_of(order: Envelope) -> str:
    """Any agent can have itself ordered under a task's name, but not in its trace unless it takes
    part."""
    return token(order.task, order.trace_id.hex())


def _forbidden(message: str) -> Refusal:
    return Refusal("invalid_handle", message, param="handoff", status=403)
