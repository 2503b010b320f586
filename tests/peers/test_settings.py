import pytest

from folkmoot.cli.operating.serve import _put_behind
from folkmoot.flow.document import Document, Mistake
from folkmoot.project.folder import Project
from folkmoot.wire.errors import FolkmootError
from folkmoot_services.worker import loading

URL = "http://127.0.0.1:9000"


def config(agent):
    return f"version: 1\nagents:\n  a: {{owner: o, {agent}}}\n"


@pytest.mark.parametrize(
    ("agent", "path", "words"),
    [
        ("proxy: 'localhost:9000', skills: {s: {}}", "proxy", "no http or https URL"),
        ("a2a: 'http://me:s3cret@localhost', skills: {s: {}}", "a2a", "secret as `token`"),
        (f"proxy: '{URL}', token: 's3cret ', skills: {{s: {{}}}}", "token", "a space"),
        (f"proxy: '{URL}', skills: {{s: {{prompt: hi}}}}", "skills.s.prompt", "has no model"),
        (f"proxy: '{URL}'", "", "names no skill"),
        (f"proxy: '{URL}', a2a: '{URL}', skills: {{s: {{}}}}", "", "not both"),
        ("run: 'm:a', token: s3cret", "", "needs a `proxy`"),
    ],
)
def test_a_mistake_is_placed_and_shows_no_secret(agent, path, words):
    with pytest.raises(Mistake, match=words) as raised:
        Document("folkmoot.yaml", config(agent), {})

    assert (raised.value.line, raised.value.path) == (3, f"agents.a.{path}".rstrip("."))
    assert "s3cret" not in str(raised.value)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "folkmoot.yaml").write_text(config(f"a2a: '{URL}', skills: {{s: {{}}}}"))
    monkeypatch.setattr(loading, "find_spec", lambda name: None)

    with pytest.raises(Mistake, match=r"agents\.a\.a2a: .* Install Folkmoot's `a2a` extra"):
        loading.load_agent(Project(tmp_path), "a")


def test_serve_says_how_to_enrol_a_proxied_agent(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(config("run: 'm:a'"))

    with pytest.raises(FolkmootError, match=r"Add `pricer: \{owner: OWNER, proxy: URL"):
        _put_behind(Project(tmp_path), "pricer", URL)
