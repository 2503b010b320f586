import pytest
from manual.pages import ROOT, examples
from manual.reader import follow

FOLLOWED = [page for page in sorted(ROOT.glob("docs/*.md")) if any(examples("console", on=[page]))]


@pytest.mark.parametrize("page", FOLLOWED, ids=lambda page: page.stem)
def test_each_command_prints_what_the_page_shows(page, tmp_path):
    assert follow(page, tmp_path) > 0
