"""The manual's references, written from the source. `make references` saves them."""

from pathlib import Path

from manual.references import commands, configuration, python, wire

FOLDER = Path(__file__).parents[3] / "docs" / "reference"
NOTICE = "<!-- Written from the source by `make references`. -->"


def pages():
    for module in (commands, configuration, python, wire):
        name = module.__name__.rpartition(".")[2]
        yield FOLDER / f"{name}.md", "\n\n".join([NOTICE, *module.paragraphs()]) + "\n"
