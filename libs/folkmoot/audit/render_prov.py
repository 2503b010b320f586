"""The accountability graph as W3C PROV-JSON. It holds no content.

A message is an entity, a call or a span is an activity, and an agent acts for its owner. Each says
whether it is signed.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from folkmoot.audit.graph import Graph
from folkmoot.wire.content import Json

NAMESPACE = "urn:folkmoot:v1:"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def prov(graph: Graph) -> Json:
    document = _Document(graph)
    document.parties()
    document.messages()
    document.recalls()
    document.calls()
    document.spans()
    return {"prefix": {"fm": NAMESPACE}, **document.records}


class _Document:
    def __init__(self, graph: Graph) -> None:
        self.records: dict[str, dict[str, Json]] = defaultdict(dict)
        self._graph = graph
        self._task = _name("task", graph.task)
        self._add("activity", self._task, graph.name, prov={"startTime": self._time(0)})

    def parties(self) -> None:
        for node in self._graph.nodes:
            id = _name("node", node.id)
            kind = "Person" if node.kind == "person" else "SoftwareAgent"
            self._add("agent", id, node.name, prov={"type": _prov(kind)}, kind=node.kind)
            self._relate("wasAssociatedWith", activity=self._task, agent=id)
            if node.owner:
                owner = _name("owner", node.owner)
                self._add("agent", owner, node.owner, prov={"type": _prov("Organization")})
                self._relate("actedOnBehalfOf", delegate=id, responsible=owner)
        if self._graph.caller != (opener := self._graph.messages[0].sender):
            caller = _name("caller", self._graph.caller)
            self._add("agent", caller, self._graph.caller, kind="caller")
            opener = _name("node", opener)
            self._relate(
                "actedOnBehalfOf", delegate=opener, responsible=caller, activity=self._task
            )

    def messages(self) -> None:
        known = {said.id for said in self._graph.messages}
        verdicts = {each.message: each.yes for each in self._graph.approvals}
        for said in self._graph.messages:
            id = _name("message", said.id)
            facts = {"recipient": said.recipient, "skill": said.skill, "step": said.step}
            self._add(
                "entity", id, said.act, erased=said.erased, yes=verdicts.get(said.id), **facts
            )
            self._relate("wasAttributedTo", entity=id, agent=_name("node", said.sender))
            time = self._time(said.at_ms)
            self._relate("wasGeneratedBy", entity=id, activity=self._task, time=time)
            for cause in (_name("message", cause) for cause in said.causes if cause in known):
                self._relate("wasDerivedFrom", generatedEntity=id, usedEntity=cause)

    def recalls(self) -> None:
        """Another task's message has the same name in that task's document."""
        links = {(each.message, each.source): each for each in self._graph.recalls}
        for each in links.values():
            answer, source = _name("message", each.message), _name("message", each.source)
            if source not in self.records["entity"]:
                self._add("entity", source, "request", task=each.task, author=each.author)
            self._relate("wasDerivedFrom", generatedEntity=answer, usedEntity=source)

    def calls(self) -> None:
        orders = {
            said.conversation: _name("message", said.id)
            for said in self._graph.messages
            if not said.reply and said.act != "cancel"
        }
        for call in self._graph.calls:
            id, times = _name("call", call.id), self._times(call.at_ms, call.took_ms)
            self._add("activity", id, call.kind, prov=times, tokens=call.tokens, money=call.money)
            for party in call.agent, call.target:
                self._relate("wasAssociatedWith", activity=id, agent=_name("node", party))
            self._relate("used", activity=id, entity=orders[call.serves])

    def spans(self) -> None:
        known = {span.id for span in self._graph.spans}
        for span in self._graph.spans:
            id, times = _name("span", span.id), self._times(span.at_ms, span.took_ms)
            self._add("activity", id, span.name, prov=times, signed=False, service=span.service)
            parent = _name("span", span.parent) if span.parent in known else self._task
            self._relate("wasStartedBy", activity=id, starter=parent)

    def _add(self, what: str, id: str, label: str, prov: Json = None, **own: Json) -> None:
        standard = _prefixed("prov", {"label": label, **(prov or {})})
        self.records[what][id] = standard | _prefixed("fm", {"signed": True, **own})

    def _relate(self, relation: str, **ends: Json) -> None:
        relations = self.records[relation]
        relations[f"_:{relation}{len(relations)}"] = _prefixed("prov", ends)

    def _times(self, at_ms: float, took_ms: float) -> dict[str, str | None]:
        return {"startTime": self._time(at_ms), "endTime": self._time(at_ms + took_ms)}

    def _time(self, at_ms: float) -> str | None:
        try:
            return (_EPOCH + timedelta(milliseconds=self._graph.began_at + at_ms)).isoformat()
        except OverflowError:  # An agent's clock may say anything.
            return None


def _name(kind: str, name: str) -> str:
    return f"fm:{kind}/{quote(name, safe='')}"


def _prov(name: str) -> Json:
    return {"$": f"prov:{name}", "type": "xsd:QName"}


def _prefixed(prefix: str, fields: dict[str, Json]) -> dict[str, Json]:
    return {f"{prefix}:{key}": value for key, value in fields.items() if value not in (None, "")}
