"""The kinds of step. A new one is a file here, and a name in this list."""

from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.step import KINDS
from folkmoot.flow.steps.vote import Vote

KINDS.update({step.kind: step for step in (Ask, InOrder, Parallel, Vote)})
