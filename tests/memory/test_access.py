import pytest

from folkmoot.flow.config import Config
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import FolkmootError
from folkmoot_services.memory.access import Asker

CONFIG = Config.model_validate(
    {
        "version": 1,
        "memory": None,
        "agents": {"ann": {"run": "a:b", "owner": "support"}},
        "flows": {"ann": {"steps": {"value": 1}}},
    }
)


def asker(sender, owner, **said):
    envelope = Envelope(sender=sender, task="t", **said)
    return Asker.of(Message(b"", envelope, None, owner, Signed()), CONFIG)


@pytest.mark.parametrize("scope", ["team:support", "agent:ann", "flow:ann", "conversation:c"])
def test_neither_another_team_nor_an_outside_caller_gets_in_by_its_own_word(scope):
    guest = asker("guest", "visitors", acting_for=["ann", "support"], labels={"caller": "ann"})
    for outsider in guest, asker("gateway", "folkmoot", labels={"caller": "shop"}):
        with pytest.raises(FolkmootError, match="may not read"):
            outsider.shelf(scope)


def test_naming_a_task_does_not_open_it_and_a_flow_is_not_the_agent_of_its_name():
    agent = asker("coordinator", "folkmoot", acting_for=["ann", "support"], trace_id=b"1")
    flow = asker("coordinator", "folkmoot", acting_for=["ann"], trace_id=b"1")
    guest = asker("guest", "visitors", trace_id=b"2")
    assert agent.shelf("task") == flow.shelf("task:t") != guest.shelf("task:t")
    assert (agent.shelf("agent"), flow.shelf("agent")) == ("agent:ann", "flow:ann")
    assert not flow.may("agent:ann")
