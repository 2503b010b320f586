"""The console in real Chromium, on one real stack."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import sqlite3
from functools import partial
from pathlib import Path

import httpx2
import psutil
import pytest
import pytest_asyncio
from browsing import CHROMIUM, chromium
from model_server import ModelServer
from playwright.async_api import expect
from stack import Stack, until

from folkmoot.cli.operating.status import gateway_addresses
from folkmoot.host.member import join
from folkmoot.project.tokens import list_tokens, make_token, revoke_token
from folkmoot.wire import subjects

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH"),
    pytest.mark.asyncio(loop_scope="module"),
]
expect.set_options(timeout=60_000)
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")

MARKUP = '<img src=x onerror="document.title=1"></pre><script>document.title=1</script>'
TABS = "Sequence", "Waterfall", "Graph", "Costs", "Blame", "Verdict", "Minutes"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = shutil.copytree(
        Path(__file__).with_name("desk"), tmp_path_factory.mktemp("a") / "desk"
    )
    with (
        ModelServer(lambda body: "We are sorry.") as model,
        Stack(folder, env={"MODEL_URL": model.url}) as stack,
    ):
        del stack.env["MODEL_URL"]  # The console is opened from a shell that lacks it.
        stack.issuer = stack.project
        stack.issuer.document = stack.issuer.read(tolerant=True)
        stack.url = gateway_addresses(stack.project)["http"]
        yield stack


@shared
async def moot(stack):
    async with stack.connect() as moot:
        await moot.run("answer", {"text": "My money!"}, id="ticket-1", subject="Ann Lee")
        yield moot


@shared
async def window(stack):
    """One page for all tests, and what it has done wrong."""
    faults = []

    def on_request(request):
        sent = request.url.partition("#")[0]
        if not sent.startswith(stack.url) or "fm." in sent:
            faults.append(sent)

    def on_console(line):
        if line.type == "error" and not line.text.startswith("Failed to load resource"):
            faults.append(line.text)

    async with chromium() as browser:
        context = await browser.new_context(locale="en-US")
        context.set_default_timeout(60_000)
        context.on("weberror", lambda failed: faults.append(failed.error))
        context.on("console", on_console)
        context.on("request", on_request)
        yield await context.new_page(), faults


@pytest.fixture
def page(window, moot):
    """No script may fail, break the policy, ask another host, or put a token in a request's URL."""
    page, faults = window
    faults.clear()
    yield page
    assert not faults


def token_for(stack, person=None):
    scopes = ["audit", "approve"] if person else ["audit"]
    return make_token(stack.issuer, f"t{os.urandom(4).hex()}", scopes, person=person)


async def visit(page, stack, place, person=None):
    await page.goto(f"{stack.url}/console/#/{place}?token={token_for(stack, person)}")


def http(stack, token):
    return httpx2.AsyncClient(
        base_url=stack.url, headers={"Authorization": f"Bearer {token}"}, timeout=60
    )


async def test_the_command_signs_a_page_in_until_its_token_is_revoked(page, stack):
    make_token(stack.issuer, "console-old", ["audit"], expires=1)
    opened = stack.cli("console", "ticket-1", "--as", "ana", "--json").json
    made = [each for each in list_tokens(stack.project) if each["name"].startswith("console-")]
    assert [(each["person"], each["expires"]) for each in made] == [("ana", opened["expires"])]

    await page.goto(opened["url"])
    await expect(page.locator("h1")).to_have_text("answer / ticket-1")
    await expect(page.locator("header")).to_contain_text("as ana")
    assert page.url == f"{stack.url}/console/#/tasks/ticket-1"

    other = await page.context.new_page()
    await other.goto(f"{stack.url}/console/#/inbox")
    await expect(other.locator("h1")).to_have_text("Inbox")

    revoke_token(stack.project, opened["name"])
    await expect(other.get_by_role("alert")).to_contain_text("revoked")
    await expect(other.get_by_label("Token")).to_be_empty()
    await other.close()


async def test_the_command_hands_its_address_to_the_users_browser(page, stack, monkeypatch):
    monkeypatch.setitem(stack.env, "BROWSER", "echo %s")
    opened = stack.cli("console", "--read-only")
    assert "fm." not in opened.err
    await page.goto(opened.out.strip())
    await expect(page.locator("header")).to_contain_text("read only")


async def test_a_page_with_no_token_asks_for_one_that_may_audit(page, stack):
    await visit(page, stack, "tasks")
    await page.get_by_role("button", name="Sign out").click()
    await page.goto(f"{stack.url}/console")
    await page.get_by_label("Token").fill(make_token(stack.issuer, "shop"))
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("may not audit")
    await page.get_by_label("Token").fill(f" {token_for(stack)} ")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("link", name="ticket-1")).to_be_visible()

    async def brightness():
        colour = await page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.findall(r"\d+", colour)[0])

    light = await brightness()
    await page.emulate_media(color_scheme="dark")
    assert await brightness() < 50 < 200 < light
    await page.get_by_role("button", name="Theme").click()
    assert await brightness() == light


async def test_every_route_needs_its_scope_and_refuses_bad_input(stack, moot):
    routes = (
        "session",
        "tasks",
        "task",
        "content",
        "blame",
        "owners",
        "alerts",
        "questions",
        "counts",
    )
    async with (
        http(stack, "none") as nobody,
        http(stack, make_token(stack.issuer, "shop")) as shop,
        http(stack, token_for(stack)) as reader,
    ):
        for route in routes:
            assert (await nobody.get(f"/console-api/{route}")).status_code == 401
            assert (await shop.get(f"/console-api/{route}")).status_code == 403
        said = {"task": "ticket-1", "kind": "doubt", "step": "x", "yes": False}
        assert (await reader.post("/console-api/answers", json=said)).status_code == 403

        for asked, status in {
            "tasks?state=asleep": 422,
            "tasks?after=soon": 404,
            "tasks?within=-1": 400,
            f"tasks?q={'x' * 1001}": 400,
            "tasks?q=%00%25_%ff": 200,
            "task?task=%00": 404,
            "content?task=ticket-1&id=zz": 404,
            "blame?task=ticket-1&against=none": 404,
        }.items():
            assert (await reader.get(f"/console-api/{asked}")).status_code == status, asked

        assert (await nobody.get("/console/%2e%2e/files.py")).status_code == 404
        policy = (await nobody.get("/console/")).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy


async def test_tasks_show_as_they_come_and_are_found_by_keyboard(page, stack, moot):
    await visit(page, stack, "tasks")
    await expect(page.get_by_role("link", name="ticket-1")).to_be_visible()
    await moot.run("classify", "Where is it?", id="Lost/parcel #2?")
    await expect(page.locator("tbody tr").first).to_contain_text("doneLost/parcel #2?classify")

    found = page.locator("tbody a")
    for typed, expected in {
        'subject:"ann lee"': ["ticket-1"],
        "owner:finance flow:answer": [],
        "Agent:warm TICKET": ["ticket-1"],
        "lost/": ["Lost/parcel #2?"],
    }.items():
        await page.keyboard.press("/")
        await page.keyboard.type(typed)
        await page.keyboard.press("Escape")
        await page.wait_for_url(lambda url, typed=typed: typed[:4] in url)
        if not expected:
            await expect(page.get_by_text("No task matches")).to_be_visible()
        await expect(found).to_have_text(expected)
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("classify / Lost/parcel #2?")

    await page.goto(f"{stack.url}/console/#/tasks/never")
    await expect(page.get_by_role("alert")).to_contain_text("There is no task 'never'")


async def test_a_task_is_told_from_signed_facts_with_its_spans_set_apart(page, stack):
    await visit(page, stack, "tasks/ticket-1")
    panel, detail = page.get_by_role("tabpanel"), page.locator(".detail")
    await expect(page.locator(".heading")).to_contain_text("verified")
    await expect(panel.locator(".origin")).to_have_text("✓ signed")
    await page.get_by_role("option").filter(has_text="senses to negotiator: inform").click()
    await expect(detail).to_contain_text("senses (research)")
    await page.keyboard.press("Enter")
    await expect(detail.locator("h2")).to_have_text("query-ref")
    await page.reload()
    await expect(detail).to_contain_text("My money!")

    await page.keyboard.press("2")
    await expect(panel.locator(".origin")).to_have_text("unsigned")
    await expect(panel).to_contain_text("6 spans, one connected trace")
    await page.keyboard.press("j")
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await expect(panel.get_by_role("option")).to_have_count(1)

    await page.keyboard.press("3")
    await page.get_by_role("button", name="model scripted").click()
    await expect(detail).to_contain_text("from warm 1 model · 15 tokens")

    await page.keyboard.press("4")
    await expect(panel.get_by_role("row", name="support")).to_contain_text("150.02100%")

    await page.keyboard.press("6")
    await expect(panel.get_by_role("img", name="passed").first).to_be_visible()
    await expect(panel.get_by_role("img", name="failed")).to_have_count(0)


async def test_a_task_of_a_thousand_messages_is_drawn_a_screen_at_a_time(page, stack, moot):
    await moot.run("sweep", [f"item {n}" for n in range(143)], id="sweep")
    await visit(page, stack, "tasks/sweep")
    await expect(page.get_by_text("1,003 messages")).to_be_visible()
    rows = page.get_by_role("option")
    for key in "j", "End":
        await page.keyboard.press(key)
    last = page.get_by_role("option", selected=True)
    await expect(last).to_contain_text("coordinator to operator: inform")
    await expect(last).to_be_in_viewport()
    assert await rows.count() < 50

    await page.get_by_label("Filter messages").fill('accept "item 77"')
    await expect(rows).to_have_count(1)


async def test_agents_text_is_never_markup_and_numbers_are_not_rounded(page, stack, moot):
    said = {"text": f"{MARKUP}\u202e", "n": 2**63 - 1, "z": "z" * 3000 + " the end"}
    await moot.run("answer", said, id=MARKUP)
    await moot.run("complain", MARKUP, id="complaint")
    await visit(page, stack, "tasks")
    await page.get_by_role("link", name=MARKUP).click()
    await expect(page.locator("h1")).to_contain_text(MARKUP)
    await expect(page.locator(".sides")).to_contain_text("</script>\\u202e")
    await page.get_by_role("option").first.click()
    await page.get_by_role("button", name="Show all").click()
    await expect(page.locator(".detail")).to_contain_text(re.compile(f"{2**63 - 1}.*the end", re.S))

    await page.goto(f"{stack.url}/console/#/tasks/complaint")
    await expect(page.locator(".error")).to_contain_text(MARKUP)
    for name in TABS:
        await page.get_by_role("tab", name=name).click()
        await expect(page.locator("main :is(img, script)")).to_have_count(0)


async def test_dissent_and_feedback_are_in_the_minutes(page, stack, moot):
    await moot.run("split", MARKUP, id="split")
    await moot.feedback("split", expected=2**63 - 1, note=MARKUP)
    await visit(page, stack, "tasks/split/minutes")
    dissent = page.get_by_role("row").filter(has_text="dissented")
    await dissent.locator("summary").click()
    await expect(dissent.locator("pre")).to_contain_text('"votes": 1')
    await expect(page.get_by_role("row").last).to_contain_text(f"operator0{MARKUP}{2**63 - 1}")
    await expect(page.locator("main :is(img, script)")).to_have_count(0)


async def test_an_approval_is_signed_by_its_person_and_blame_names_who_failed(page, stack, moot):
    await moot.submit("refund", {"text": "money", "cents": -5}, id="refund-1")
    await visit(page, stack, "inbox", "operator")
    card = page.get_by_role("article", name="refund-1")
    await expect(card).to_contain_text("This is for ana or ben to answer")
    await expect(card.get_by_role("button")).to_have_count(0)
    await expect(page.get_by_role("link", name="Inbox")).to_have_text("Inbox1")

    await visit(page, stack, "inbox", "ben")
    await card.get_by_role("textbox").fill("Seems fair")
    await moot.submit("refund", {"text": "money", "cents": 5}, id="refund-2")
    other = page.get_by_role("article", name="refund-2")
    await other.get_by_role("button", name="Reject").click()
    assert (await moot.wait("refund-2")).error.data == {"by": "ben", "note": ""}
    await card.get_by_role("button", name="Approve").click()
    assert (await moot.wait("refund-1")).error.code == "no_such_sum"
    await expect(card).to_contain_text("Approved, and signed by ben")

    await card.get_by_role("link").click()
    await page.get_by_role("link", name="verified").click()
    await expect(
        page.get_by_text("ben answered the approval at refund/sign: Seems fair")
    ).to_be_visible()
    await page.get_by_role("tab", name="Blame").click()
    await page.get_by_role("button", name="Work out blame").click()
    await expect(page.get_by_role("heading", name="till at refund/payment")).to_be_visible()


async def test_a_doubt_is_settled_with_its_result_on_the_tasks_own_page(page, stack, moot):
    await moot.submit("wire", id="wire-1")
    await visit(page, stack, "tasks/wire-1", "operator")
    await expect(page.locator(".heading")).to_contain_text("in doubt")
    await page.get_by_role("button", name="It happened").click()
    await expect(page.get_by_role("alert")).to_contain_text("result cannot be used")
    await page.get_by_label("its result as JSON").fill(f'{{"receipt": {2**63 - 1}}}')
    await page.get_by_role("button", name="It happened").click()
    assert (await moot.wait("wire-1")).output == {"receipt": 2**63 - 1}
    await expect(page.locator(".heading")).to_contain_text("done")


async def test_alerts_and_standing_show_what_went_wrong(page, stack):
    async with join(stack.project, "words") as words:
        await words.bus.store(subjects.message("till", "words"), b"\xff" * 9)
    async with http(stack, make_token(stack.issuer, "shop")) as shop:
        event = {"ce-specversion": "1.0", "ce-id": "1", "ce-source": "/", "ce-type": "unheard.of"}
        assert (await shop.post("/v1/events", json={}, headers=event)).status_code == 202
    stopped = stack.kill("senses", signal.SIGSTOP)
    try:
        await visit(page, stack, "alerts")
        for alert in "silent senses", "malformed words", "kept shop":
            await expect(page.get_by_role("row", name=alert)).to_be_visible()
        await page.keyboard.type("ga")
        await expect(page.get_by_role("row", name="senses silent")).to_be_visible()
        await expect(page.get_by_role("row", name="warm alive")).to_be_visible()
        await expect(page.get_by_role("row", name="draft")).to_contain_text("100%")
    finally:
        os.kill(stopped, signal.SIGCONT)


async def test_an_alert_has_its_plot_and_loses_its_quote_to_erasure(page, stack, moot):
    await moot.run("complain", MARKUP, id="sulk", subject="Cy")
    await visit(page, stack, "alerts")
    alert = page.get_by_role("row", name="sulky warm")
    await expect(alert).to_contain_text(re.compile("it sulks.*lower trust.*signed.*sulk.*<img"))
    await expect(alert.get_by_role("img", name=MARKUP).locator("circle")).to_have_count(5)
    await expect(page.locator("main :is(img, script)")).to_have_count(0)
    assert (await asyncio.to_thread(stack.cli, "erase", "--subject", "Cy")).code == 0
    await expect(alert).to_contain_text(re.compile(r"sulk\s*erased"))


async def test_an_outage_is_told_and_keeps_what_was_shown(page, stack):
    await visit(page, stack, "tasks")
    await expect(page.get_by_role("link", name="ticket-1")).to_be_visible()
    await page.context.set_offline(True)
    await expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
    await expect(page.get_by_role("link", name="ticket-1")).to_be_visible()
    await page.context.set_offline(False)
    await expect(page.get_by_role("alert")).to_have_count(0)


async def test_an_open_page_loses_what_is_erased_and_keeps_its_proof(page, stack, moot):
    await moot.run("answer", {"text": "My secret"}, id="private", subject="Bo")
    await visit(page, stack, "tasks/private")
    await page.get_by_role("option").first.click()
    await expect(page.locator(".detail")).to_contain_text("My secret")
    assert (await asyncio.to_thread(stack.cli, "erase", "--subject", "Bo")).code == 0
    await expect(page.locator(".heading")).to_contain_text("redacted")
    await expect(page.get_by_text("Its content was erased on")).to_be_visible()
    await expect(page.locator("main")).not_to_contain_text("My secret")
    for name in TABS:
        await page.get_by_role("tab", name=name).click()


async def test_a_record_that_was_altered_gets_its_verdict_and_no_diagram(page, stack, moot):
    await moot.run("words.classify", "the truth", id="altered")
    await visit(page, stack, "tasks/altered")
    await expect(page.locator(".heading")).to_contain_text("verified")
    with contextlib.closing(sqlite3.connect(stack.project.archive, timeout=30)) as archive, archive:
        rows = archive.execute("SELECT leaf, data FROM leaves WHERE task = 'altered'").fetchall()
        changed = [(data.replace(b"the truth", b"some lies"), leaf) for leaf, data in rows]
        archive.executemany("UPDATE leaves SET data = ? WHERE leaf = ?", changed)
    await expect(page.get_by_role("tabpanel")).to_contain_text("This record is invalid")
    await expect(page.locator("main")).not_to_contain_text("some lies")
    await page.get_by_role("tab", name="Verdict").click()
    await expect(page.get_by_role("img", name="failed")).to_have_count(1)


async def test_a_study_that_hangs_or_dies_holds_up_nothing_else(page, stack):
    await page.goto("about:blank")
    async with http(stack, token_for(stack)) as reader:
        study = partial(reader.get, "/console-api/task?task=ticket-1")
        assert (await study()).status_code == 200
        workers = psutil.Process(stack.pids("gateway")[0]).children()
        for worker in workers:
            worker.suspend()
        studying = asyncio.create_task(study())
        for route in "/healthz", "/console-api/tasks", "/console-api/owners":
            assert (await reader.get(route)).status_code == 200
        assert not studying.done()
        for worker in workers:
            worker.kill()
        assert (await studying).status_code == 503
        await asyncio.to_thread(until, lambda: not any(each.is_running() for each in workers))
        assert (await study()).json()["verdict"]["verdict"] == "verified"
