"""Machines, the FIPA interaction protocols that they speak, and group decisions."""
