"""Strategies for a party to `negotiate`. Each takes a `Turn`, and gives the party's move."""

from folkmoot.bargaining._advocate import argue
from folkmoot.bargaining._concession import concede
from folkmoot.bargaining._equilibrium import equilibrium
from folkmoot.bargaining._preferences import Preferences

__all__ = ["Preferences", "argue", "concede", "equilibrium"]
