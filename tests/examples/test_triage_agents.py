"""The triage example's agents, as plain functions."""

import csv
import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from folkmoot import FolkmootError

EXAMPLE = Path(__file__).parents[2] / "examples" / "triage"
TWO_INTENTS = "text,category\nmy card is lost,lost\nclose my account,close\n"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLE)
    checker, classifiers, learning, writers = map(
        importlib.import_module, ["checker", "classifiers", "learning", "writers"]
    )

RECIPES = {
    "words": lambda: classifiers.by_terms(classifiers.word_grams),
    "letters": lambda: classifiers.by_terms(classifiers.letter_grams),
    "senses": classifiers.by_meaning,
}
each_recipe = pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TRIAGE_EXAMPLES", "TRIAGE_CACHE", "FOLKMOOT_CALLER_DIR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def examples(project, monkeypatch):
    monkeypatch.setenv("TRIAGE_EXAMPLES", "mine.csv")
    path = project / "mine.csv"
    path.write_text(TWO_INTENTS)
    return path


def column(file, name):
    with (EXAMPLE / file).open(newline="") as lines:
        return [row[name] for row in csv.DictReader(lines)]


def test_two_demo_tickets_are_unanimous_and_the_third_divides_the_vote():
    voters = [recipe() for recipe in RECIPES.values()]
    tickets = column("tickets.csv", "text")
    first, second, third = ({vote(text) for vote in voters} for text in tickets)
    assert (first, second) == ({"card_arrival"}, {"transaction_charged_twice"})
    assert len(third) > 1
    assert not set(tickets) & set(column("examples.csv", "text"))


@each_recipe
def test_answers_are_the_same_from_the_cache_and_side_by_side(recipe, monkeypatch):
    # Half a ticket is a close call, where a small difference would show.
    texts = [text[: len(text) // 2] for text in column("examples.csv", "text")]
    fresh = list(map(recipe(), texts))
    monkeypatch.delattr(learning, "read_examples")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(recipe(), texts)) == fresh


@each_recipe
def test_two_intents_are_enough_and_any_text_gets_one(recipe, examples):
    classify = recipe()
    assert [classify("lost card"), classify("close account")] == ["lost", "close"]
    assert {classify(text) for text in ("", "???", "卡 🙂", "lost " * 20_000)} <= {"lost", "close"}


def test_a_start_from_the_cache_loads_no_heavy_library(monkeypatch):
    RECIPES["words"]()
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLE), prepend=":")
    code = (
        "import sys, classifiers as c; c.by_terms(c.word_grams);"
        "assert not {'sklearn', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_changed_examples_are_learned_again(examples):
    RECIPES["words"]()
    examples.write_text(TWO_INTENTS.replace(",lost", ",gone"))
    assert RECIPES["words"]()("lost card") == "gone"


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-40], lambda data: data.replace(b"<f4", b"<i4")],
    ids=["emptied", "cut short", "altered"],
)
def test_a_damaged_cache_is_learned_again(damage, examples, project):
    RECIPES["words"]()
    [cached] = (project / ".folkmoot/cache").iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(damage(whole))
    assert RECIPES["words"]()("lost card") == "lost"
    assert cached.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_only_a_warning(examples, monkeypatch, caplog):
    monkeypatch.setenv("TRIAGE_CACHE", str(examples))
    assert RECIPES["words"]()("lost card") == "lost"
    assert "will learn again" in caplog.text


def test_examples_are_sought_where_the_user_stood_and_then_in_the_project(examples, monkeypatch):
    caller = examples.parent / "caller"
    caller.mkdir()
    monkeypatch.setenv("FOLKMOOT_CALLER_DIR", str(caller))
    assert learning.examples_file().samefile(examples)
    (caller / "mine.csv").touch()
    assert learning.examples_file() == caller / "mine.csv"


def test_missing_examples_stop_the_start(examples):
    examples.unlink()
    with pytest.raises(FolkmootError, match=r"TRIAGE_EXAMPLES names mine\.csv"):
        RECIPES["words"]()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (TWO_INTENTS + "no category here,\n", "row 3"),
        (TWO_INTENTS + "one,cell,too many\n", "line 4"),
        (TWO_INTENTS.replace("category", "label"), "category"),
        ("text,category\nmy card is lost,lost\n", "fewer than two categories"),
        ("", "mine.csv"),
    ],
)
def test_bad_examples_stop_the_start_with_the_cause(content, complaint, examples):
    examples.write_text(content)
    with pytest.raises(FolkmootError) as caught:
        RECIPES["words"]()
    assert complaint in caught.value.message


@pytest.mark.parametrize("draft", [writers.draft_warmly, writers.draft_formally])
async def test_a_writer_shows_the_model_the_approved_answer_and_tidies_its_words(draft):
    ctx = SimpleNamespace(generate=AsyncMock(return_value=' "Hello!\n\nClosing is free."\n'))
    assert await draft(writers.Brief(approved="It is free."), ctx) == "Hello! Closing is free."
    assert "It is free." in ctx.generate.call_args.args[0]


def look_up(intent, escalate=False):
    return checker.look_up(checker.Triaged(intent=intent, escalate=escalate))


def check(draft, approved):
    return checker.check(checker.Submission(draft=draft, approved=approved))


def test_every_bundled_intent_has_an_answer_of_its_own():
    assert set(column("examples.csv", "category")) == set(checker.ANSWERS["intents"])


def test_other_intents_get_the_general_answer_and_escalated_tickets_a_person():
    assert look_up("age_limit") == checker.ANSWERS["general"]
    assert "person" in look_up("card_arrival", escalate=True)


def test_every_approved_answer_passes_as_it_stands():
    answers = checker.ANSWERS
    for answer in (answers["general"], answers["escalated"], *answers["intents"].values()):
        assert check(answer, answer).passed, answer


APPROVED = "New cards arrive within 7 working days. You can track yours in the app under Cards."


@pytest.mark.parametrize(
    "draft",
    [
        f"Thanks for getting in touch! {APPROVED}",
        "New cards are delivered within seven working days. Please track yours in the app.",
    ],
)
def test_a_faithful_rewording_passes(draft):
    assert check(draft, APPROVED).passed


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        (" ", "is empty"),
        (f"{APPROVED} Please confirm your password.", "asks for a secret: password"),
        (f"{APPROVED} What is your CVV?", "asks for a secret: cvv"),
        (f"{APPROVED} Send us your full card number.", "asks for a secret: card number"),
        (f"{APPROVED} Read out the one-time code.", "secret: one-time code"),
        (f"{APPROVED} See cards.example.com.", "adds a link: cards.example.com"),
        ("I'm sorry, but as an AI I have no cards.", "refuses"),
        (APPROVED.removesuffix(" Cards."), "mid-sentence"),
        (APPROVED.replace("7", "2"), "quantity: 2, 7"),
        (APPROVED.replace("days", "weeks"), "quantity: day, week"),
        (APPROVED.replace("can", "can't"), "negation"),
        (APPROVED.replace("Cards", "'Account Settings'"), "adds a name: Account"),
        (f"{APPROVED} Your loan is approved.", "strays"),
        ("Cards arrive within 7 days.", "leaves out"),
    ],
)
def test_a_faulty_draft_is_refused_with_the_reason(draft, reason):
    verdict = check(draft, APPROVED)
    assert not verdict.passed
    assert reason in verdict.reason


def test_an_answer_about_a_pin_may_not_ask_for_it():
    draft = "Tell us your PIN and we can unblock it in the app under Cards."
    assert "asks for a secret: pin" in check(draft, look_up("pin_blocked")).reason
