"""`check --explore`, as it is typed."""

import pytest
from stack import Stack

CONFIG = """\
version: 1
agents:
  shop:
    owner: us
    skills:
      look_up: {rules: [{then: {cents: 900}}]}
      pay: {rules: [{then: paid}]}
groups: {leads: [ana]}
flows:
  refund:
    steps:
      - {id: order, ask: look_up}
      - approve: leads
        timeout: 2d
        catch: {if: "${error.code != 'rejected'}", value: null}
      - {ask: pay}
  close:
    steps:
      - {ask: look_up, catch: {approve: leads}}
"""
REACH = """\
check --explore --reach pay
refund can reach pay without an approval:
  folkmoot.yaml:10  refund begins
  folkmoot.yaml:12  order (`ask: look_up`) succeeds
  folkmoot.yaml:13  `approve: leads` is not answered in time
  folkmoot.yaml:16  `ask: pay` begins
"""
HANG = """\
check --explore --flow close
close can hang:
  folkmoot.yaml:17  close begins
  folkmoot.yaml:19  `ask: look_up` fails
  folkmoot.yaml:19  `approve: leads` waits, and has no `timeout`
"""


@pytest.mark.parametrize("shown", [REACH, HANG], ids=["reach", "hang"])
def test_it_prints_a_path_with_its_lines(shown, tmp_path):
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
