"""What the operator's commands say in the folder of a team that has joined another's project."""

import pytest

from folkmoot import FolkmootError
from folkmoot.cli.operating.logs import logs
from folkmoot.cli.operating.status import status
from folkmoot.cli.proving import contracts
from folkmoot.project import files
from folkmoot.project.folder import Project


@pytest.fixture
def team(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text("version: 1")
    project = Project(tmp_path)
    files.save(project.grant_file, {})
    return project


async def test_the_record_is_the_operators_to_export(team):
    with pytest.raises(FolkmootError, match="operator alone can read the record") as raised:
        await contracts.write(team, "deal", None, team.folder / "deal.json", json=False)
    assert "`folkmoot verify FILE`" in raised.value.remedy


async def test_the_stack_is_the_operators_to_see(team):
    with pytest.raises(FolkmootError, match="operator alone can run tasks and see the stack"):
        await status(team, json=False)


def test_nobody_is_told_to_start_a_stack_there(team):
    with pytest.raises(FolkmootError, match="the stack is another project's"):
        logs(team, None, None, follow=False, json=False)
