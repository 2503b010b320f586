"""The kinds of step. A new one is a file here, and a name in one of these lists."""

from folkmoot.flow.steps.aggregate import Aggregate
from folkmoot.flow.steps.agree import Agree
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.assign import Assign
from folkmoot.flow.steps.auction import Auction
from folkmoot.flow.steps.auto import Auto
from folkmoot.flow.steps.choose import Choose
from folkmoot.flow.steps.clarify import Clarify
from folkmoot.flow.steps.debate import Debate
from folkmoot.flow.steps.fuse import Fuse
from folkmoot.flow.steps.hold import Hold
from folkmoot.flow.steps.loop import Loop
from folkmoot.flow.steps.negotiate import Negotiate
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.review import Review
from folkmoot.flow.steps.select import Select
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.solve import Solve
from folkmoot.flow.steps.step import KINDS
from folkmoot.flow.steps.value import Value
from folkmoot.flow.steps.vote import Vote
from folkmoot.flow.steps.wait import Wait
from folkmoot.flow.steps.wake import Wake

_CORE = Approve, Ask, Choose, InOrder, Loop, Parallel, Value, Wait, Wake
_PATTERNS = Auto, Clarify, Debate, Plan, Review, Select
_DECISIONS = Aggregate, Agree, Assign, Auction, Fuse, Hold, Negotiate, Solve, Vote

KINDS.update({step.kind: step for step in (*_CORE, *_PATTERNS, *_DECISIONS)})
