import re

from manual import references
from manual.pages import FENCED, PAGES, ROOT
from manual.references.markdown import anchor


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        file, _, heading = target.partition("#")
        yield (page.parent / file).resolve() if file else page, heading


def test_the_references_say_what_the_source_does():
    stale = [path.name for path, text in references.pages() if path.read_text() != text]
    assert stale == [], "Run `make references`."


def test_each_link_leads_somewhere():
    def anchors(page):
        return map(anchor, re.findall(r"(?m)^#+ (.*)", prose(page)))

    broken = [
        f"{page.relative_to(ROOT)}: {file.name}#{heading}"
        for page in PAGES
        for file, heading in links(page)
        if not file.exists() or (heading and heading not in anchors(file))
    ]
    assert broken == []


def test_each_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {file for file, _ in links(page) if file in PAGES and file not in reached}
    assert [str(page) for page in PAGES if page not in reached] == []
