import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")

# Numerical libraries' threads spin as they wait for each other, on cores that other tests need.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These start first, so that no worker is left to finish a long file alone.
LONGEST = [
    "tests/manual/test_following.py",
    "tests/examples/test_triage.py",
    "tests/e2e/test_crashes.py",
    "tests/examples/test_refund.py",
    "tests/cluster/test_cluster.py",
    "tests/ops/test_operations.py",
    "tests/edge/test_edge.py",
    "tests/identity/test_teams.py",
    "tests/gateway/test_clients.py",
    "tests/e2e/test_stack.py",
    "tests/e2e/test_refusals.py",
    "tests/e2e/test_tasks.py",
    "tests/cli/test_apply.py",
    "tests/suite/test_agents_and_flows.py",
    "tests/sdk/test_models.py",
    "tests/cli/test_first_project.py",
    "tests/deploy/test_demo.py",
    "tests/inference/test_api.py",
    "tests/handoff/test_on_a_stack.py",
    "tests/gateway/test_gateway.py",
    "tests/deploy/test_compose.py",
    "tests/archive/test_stack.py",
    "tests/console/test_console.py",
    "tests/erasure/test_on_disk.py",
    "tests/traces/test_joining.py",
]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="try every case where a few stand for all")


@pytest.fixture(scope="session")
def full(request):
    """Whether a costly test should try all its cases, as in `make test-full`."""
    return request.config.getoption("--full")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    rank = {file: n for n, file in enumerate(LONGEST)}
    items.sort(key=lambda item: rank.get(item.nodeid.partition("::")[0], len(rank)))
