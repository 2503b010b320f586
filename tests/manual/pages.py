"""The manual's pages, and the examples on them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)


class Example(NamedTuple):
    place: str
    text: str

    @property
    def file(self):
        """A whole file names itself in its first line."""
        named = re.match(r"# (\w+\.(?:py|yaml))\b", self.text)
        return named and named[1]

    @property
    def needs(self):
        """It cannot run without something that a test does not have, and says so."""
        return self.text.startswith("# needs ")


def examples(*languages, on=PAGES):
    for page in on:
        text = page.read_text()
        for block in FENCED.finditer(text):
            if block[1] in languages:
                line = text.count("\n", 0, block.start()) + 1
                yield Example(f"{page.relative_to(ROOT)}:{line}", textwrap.dedent(block[2]))


class AnySetting(dict):
    def get(self, name, default=None):
        scheme = "redis" if "REDIS" in name else "http"
        return f"{scheme}://127.0.0.1/0" if "URL" in name else "x" * 32
