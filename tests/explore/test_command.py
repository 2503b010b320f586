"""`check --explore`, on the manual's own example."""

import re
from pathlib import Path

import pytest
from stack import Stack

PAGE = (Path(__file__).parents[2] / "docs/exploring.md").read_text()
CONFIG = re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1]


@pytest.mark.parametrize(
    "shown", re.findall(r"```console\n\$ folkmoot (.*?)```", PAGE, re.S), ids=["reach", "hang"]
)
def test_it_prints_what_the_manual_shows(shown, tmp_path):
    command, _, printed = shown.partition("\n")
    result = Stack(tmp_path, CONFIG).cli(*command.split())
    assert (result.code, result.out) == (1, printed)


def test_a_mended_flow_passes(tmp_path):
    mended = Stack(tmp_path, CONFIG.replace("!= 'rejected'", "== 'timeout'"))
    result = mended.cli("check", "--explore", "--reach", "pay", "--without", "leads", "--json")
    assert (result.code, result.json["flow"], result.json["can"]) == (0, "refund", False)


def test_a_slip_in_a_name_is_no_clean_bill(tmp_path):
    result = Stack(tmp_path, CONFIG).cli("check", "--explore", "--reach", "pya")
    assert result.code == 2
    assert "Did you mean 'pay'?" in result.err
