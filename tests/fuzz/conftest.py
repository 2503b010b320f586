import os
import random

import pytest

FULL_TIMES = 50


@pytest.fixture
def fuzz(full):
    """`fuzz(trial, rounds)` gives the trial seeded dice, and returns what each round returned."""

    def run(trial, rounds):
        first, outcomes = int(os.environ.get("FUZZ_SEED", "0")), []
        for seed in range(first, first + rounds * (FULL_TIMES if full else 1)):
            try:
                outcomes.append(trial(random.Random(seed)))
            except Exception as error:
                error.add_note(f"FUZZ_SEED={seed} begins with this round.")
                raise
        return set(outcomes)

    return run
