"""A contract's proof: its signatures, without the rest of the task.

A bundle holds everything, what parties told a mediator included. This can be handed to any party.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from folkmoot.audit.bundle_leaves import first_difference, leaf_from_json, leaf_to_json
from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, History, blaming, trust_in
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.record import Record
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.protocols.moves import Contract, Turn, read_move, read_signature, signs
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import Message, answers
from folkmoot.wire.subjects import NEGOTIATOR

FORMAT = "folkmoot.contracts"
VERSION = 1


@dataclass(frozen=True, slots=True)
class Deal:
    contract: Contract
    input: Json
    evidence: list[Message]
    """The negotiator's word that it was concluded, and each party's signature."""

    def shown(self) -> Json:
        return {"id": self.contract.id, **self.contract.model_dump(), "input": self.input}


def prove(record: Record, root: bytes, step: str | None = None) -> Json:
    """The task's contracts, or those of one step. The record must be one that verifies."""
    history = History(record, root)
    deals = _deals(list(history.messages.values()))
    chosen = [d for d in deals if step is None or f"/{d.contract.step}".endswith(f"/{step}")]
    evidence = [message for deal in chosen for message in deal.evidence]
    wanted = {id for each in evidence for id in (each.id, each.envelope.certificate)}
    return {
        "format": FORMAT,
        "version": VERSION,
        "contracts": [deal.shown() for deal in chosen],
        "leaves": [leaf_to_json(leaf) for leaf in record.leaves if _id(leaf) in wanted],
    }


def check(proof: Json, root: bytes) -> list[Json]:
    """The contracts that a proof shows, if its signed bytes say the same. Else a `Fault`."""
    claimed, listed = proof.get("contracts"), proof.get("leaves")
    if not (isinstance(claimed, list) and claimed and isinstance(listed, list)):
        raise Fault(INCOMPLETE, "the file", "it lists no contract")
    leaves = [leaf_from_json(each, f"leaf number {n}") for n, each in enumerate(listed, 1)]
    trust, messages = trust_in(leaves, root), []
    for leaf in leaves:
        with blaming(leaf.place):
            messages += [trust.message(leaf.signed)] if leaf.kind == Kind.MESSAGE else []
    proved = {deal.contract.id: deal.shown() for deal in _deals(messages)}
    for n, each in enumerate(claimed, 1):
        if not (isinstance(each, dict) and str(each.get("id")) in proved):
            raise Fault(INCOMPLETE, f"contract {n}", "not all of its signatures are here")
        if key := first_difference(each, proved[each["id"]]):
            raise Fault(INVALID, f"contract {n}", f"its {key} is not what the parties signed")
    return claimed


def _deals(messages: list[Message]) -> Iterator[Deal]:
    signatures: dict[str, dict[str, Deal]] = {}
    for owner, deal in (*_signatures(messages), *_private_signatures(messages)):
        signatures.setdefault(deal.contract.id, {})[owner] = deal
    for message in messages:
        signed = signatures.get(_concluded(message), {})
        shown = next(iter(signed.values()), None)
        if shown and signed.keys() == set(shown.contract.parties):
            exchanges = (each for deal in signed.values() for each in deal.evidence)
            yield Deal(shown.contract, shown.input, [message, *exchanges])


def _signatures(messages: list[Message]) -> Iterator[tuple[str, Deal]]:
    """A party signs by an answer that cites the very message in which it was shown the contract."""
    queries = {each.id: each for each in messages if each.envelope.sender == NEGOTIATOR}
    for answer in messages:
        for query in filter(None, map(queries.get, answer.envelope.causes)):
            turn = _signing_turn(query) if answers(answer, query) else None
            move = read_move(answer.value) if answer.envelope.performative == INFORM else None
            if turn and turn.contract and move and signs(move, turn.contract):
                yield answer.owner, Deal(turn.contract, turn.input, [query, answer])


def _private_signatures(messages: list[Message]) -> Iterator[tuple[str, Deal]]:
    """A party with a private input repeats the contract, so that its turn need not be shown."""
    for answer in messages:
        said = answer.envelope
        is_answer = (said.recipient, said.performative) == (NEGOTIATOR, INFORM)
        signature = read_signature(answer.value) if is_answer else None
        if signature and signature.contract.task == said.task:
            yield answer.owner, Deal(signature.contract, signature.input, [answer])


def _signing_turn(query: Message) -> Turn | None:
    if not (isinstance(query.value, dict) and query.value.get("stage") == "sign"):
        return None
    try:
        turn = Turn.model_validate(query.value)
    except ValidationError:
        return None
    shown = turn.offer, digest(encode(turn.input)).hex(), query.envelope.task
    contract = turn.contract
    return turn if contract and (contract.terms, contract.about, contract.task) == shown else None


def _concluded(message: Message) -> str:
    """The id of the contract that a negotiation's result names, if this is one."""
    said = message.envelope
    is_result = (said.sender, said.performative, said.skill) == (NEGOTIATOR, INFORM, "negotiate")
    match message.value:
        case {"contract": {"id": str(id)}} if is_result:
            return id
    return ""


def _id(leaf: Leaf) -> bytes:
    return id_of(parse(Chain, leaf.data).agent if leaf.kind == Kind.CERTIFICATE else leaf.signed)
