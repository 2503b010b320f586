"""Real processes under load and under faults. `python -m chaos --help` lists the options."""
