"""Every job's Machine, by the name that its journal gives."""

from collections.abc import Callable

from folkmoot.flow.engine import flow_machine
from folkmoot.protocols.decisions import decision_machine
from folkmoot.protocols.job import Job
from folkmoot.protocols.perform import skill_machine

MACHINES: dict[str, Callable[[str, str], Job]] = {
    machine.args[0]: machine for machine in (flow_machine, decision_machine, skill_machine)
}
