"""Walks every order in which things can happen to a task, on the Machines that run it."""
