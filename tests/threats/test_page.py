"""The threat model claims nothing that a test does not show."""

import ast
import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "security.md").read_text().partition("\n## Threat model\n")[2]
NAMED = re.compile(r"`([\w/]+\.py)::(test_\w+)`")


def defined_in(file):
    tree = ast.parse((TESTS / file).read_text())
    return {
        each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def test_every_test_that_the_page_names_exists():
    named = NAMED.findall(PAGE)
    assert len(named) == PAGE.count("::test_") > 0
    assert [(file, name) for file, name in named if name not in defined_in(file)] == []


def test_every_cannot_names_a_test():
    tables = re.findall(r"^\| Cannot .*\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    assert len(tables) == PAGE.count("\n### ") > 0
    assert [row for table in tables for row in table.splitlines() if not NAMED.search(row)] == []
