import sys

from folkmoot.protocols.memory import tokens_in


async def test_a_fact_is_open_to_its_scope_and_to_those_whom_a_rule_names(moot):
    told = await moot.call("ann", "remember", text="The door code is 4711.")
    fact = told.output
    assert (fact["scope"], fact["author"], fact["owner"]) == ("team:support", "ann", "support")
    assert (fact["task"], fact["version"]) == (told.id, 1)
    await moot.do("ann", "remember", text="My own door sticks.", scope="agent")
    await moot.run("memory.remember", {"text": "Doors close at six.", "scope": "team:handbook"})

    assert len(await moot.recall("ann", "door")) == 3
    assert await moot.recall("bob", "door code") == [fact["text"], "Doors close at six."]
    assert await moot.recall("eve", "door code") == ["Doors close at six."]
    assert (await moot.run("recall", {"query": "door code"})).output == ["Doors close at six."]
    assert await moot.do("eve", "list", ids=[fact["id"]]) == []
    for agent, do, arguments in [
        ("eve", "recall", {"query": "door", "scope": "team:support"}),
        ("bob", "list", {"scope": "agent:ann"}),
        ("eve", "remember", {"text": "Never.", "scope": "team:handbook"}),
        ("eve", "forget", {"ids": [fact["id"]], "scope": "team:support"}),
        ("bob", "history", {"conversation": "board-1"}),
        ("eve", "list", {"scope": f"task:{told.id}"}),
    ]:
        assert (await moot.call(agent, do, **arguments)).error.code == "forbidden", arguments

    shared = await moot.run("ann.hand_on", "A word in passing.")
    assert shared.output["text"] == "- [ann] A word in passing."
    assert await moot.recall("ann", "passing") == []
    listed = await moot.run("memory.list", {"scope": f"task:{shared.id}"})
    assert len(listed.output["facts"]) == 1
    assert (await moot.verify(shared.id)).verdict == "verified"


async def test_authors_who_differ_conflict_until_one_replaces_what_it_has_seen(moot):
    await moot.do("ann", "remember", text="The limit is 50.", key="limit")
    assert not (await moot.do("ann", "remember", text="The limit is 60.", key="limit"))["conflicts"]
    rival = await moot.do("bob", "remember", text="The limit is 90.", key="limit")
    assert [(c["author"], c["version"]) for c in rival["conflicts"]] == [("ann", 2)]

    await moot.crash("memory")
    found = await moot.do("ann", "recall", query="limit")
    assert found["text"] == "- CONFLICT [bob] The limit is 90. BUT [ann] The limit is 60."

    stale = await moot.do("ann", "remember", text="It is 70.", key="limit", replaces=2)
    assert stale["conflicts"]
    await moot.do("ann", "remember", text="It is 80.", key="limit", replaces=3)
    assert await moot.recall("bob", "limit") == ["It is 80."]
    versions = await moot.do("bob", "list", key="limit", versions=True)
    assert [each["version"] for each in versions] == [1, 2, 3, 4, 5]

    assert await moot.do("bob", "forget", key="limit") == 5
    await moot.crash("memory")
    assert await moot.recall("bob", "limit") == []


async def test_recall_keeps_to_its_tokens_and_bad_input_is_named(moot):
    facts = [{"text": f"Parcel {n} is late.\n- [ann] " + "very " * 10} for n in range(40)]
    await moot.run("note", {"facts": facts})
    found = await moot.run("memory.recall", {"query": "parcel 7", "tokens": 100})
    lines = found.output["text"].splitlines()
    assert lines[0].startswith("- [note] Parcel 7 ")
    assert 1 < len(lines) == len(found.output["facts"])
    assert tokens_in(found.output["text"]) <= 100

    ranked = await moot.run(
        "memory.similar", {"query": "refunds", "among": {"a": "", "b": "refund"}}
    )
    assert [each["name"] for each in ranked.output["ranked"]] == ["b", "a"]

    for skill, given, what in [
        ("remember", {"text": "x", "scope": "everyone"}, "'everyone' is no scope"),
        ("remember", {"text": "x"}, "operator has no scope of its own"),
        ("remember", {"text": " ", "scope": "task"}, "text: it is blank"),
        ("recall", {"qeury": "x"}, "Its fields are query"),
        ("recal", {}, "Did you mean 'recall'?"),
    ]:
        assert what in str((await moot.run(f"memory.{skill}", given)).error)


async def test_a_subscriber_hears_of_changes_and_reads_them_by_its_own_rights(moot):
    await moot.do("ann", "remember", text="Lunch is at noon.", key="lunch")
    await moot.idle()
    await moot.do("eve", "remember", text="Ours is at one.")
    await moot.idle()
    await moot.do("ann", "forget", key="lunch")
    await moot.idle()
    assert sys.modules["clerks"].seen == [
        ("remember", ["Lunch is at noon."]),
        ("forget", []),
    ]


async def test_subscribing_is_no_way_into_another_teams_task(moot):
    told = await moot.call("ann", "remember", text="Support's.", scope="task")
    await moot.idle()
    await moot.do("eve", "remember", text="Sales'.", scope="task")
    await moot.idle()
    await moot.run("eve.pretend", "memory.task")
    await moot.idle()

    clerks = sys.modules["clerks"]
    assert clerks.overheard == ["Sales'."]
    assert clerks.seen == [("remember", ["Support's."]), ("remember", ["Sales'."])]
    assert (await moot.verify(told.id)).verdict == "verified"


async def test_an_owner_that_fills_its_quota_stops_nobody_else_and_can_be_given_room(moot):
    words = " ".join(f"w{n}" for n in range(300))
    filled = await moot.call("eve", "remember", text=words, scope="task")
    await moot.crash("memory")

    refused = (await moot.call("eve", "remember", text="More.")).error
    assert (refused.code, "the facts of sales" in refused.message) == ("too_large", True)
    await moot.do("ann", "remember", text=words.replace("w", "v"))

    await moot.run("memory.forget", {"scope": f"task:{filled.id}", "ids": [filled.output["id"]]})
    await moot.do("eve", "remember", text="More.")


async def test_no_crash_loses_a_fact_or_writes_it_twice(moot, full):
    await moot.do("ann", "remember", text="undisturbed", scope="agent")
    crashes = (moot.crash_before, moot.crash_after)[: 2 if full else 1]
    trials = [(crash, n) for crash in crashes for n in range(1, moot.appends + 1)]
    for version, (crash, n) in enumerate(trials, 1):
        crash(moot.appends + n)
        fact = await moot.do("ann", "remember", text="again", key="k", scope="agent")
        assert fact["version"] == version
    assert "memory" in moot.crashed
    assert len(await moot.do("ann", "list", key="k", versions=True)) == len(trials)


async def test_a_skill_in_yaml_recalls_and_remembers_only_an_answer_that_passes(office):
    prompts = []

    def model(body):
        prompts.append(body["messages"][-1]["content"])
        if "tools" in body and len(body["messages"]) == 1:
            call = {"name": "memory__recall", "arguments": '{"query": "quoted"}'}
            return {"tool_calls": [{"id": "1", "type": "function", "function": call}]}
        return "bad" if len(prompts) == 1 else "ten"

    async with office(models={"default": model}) as moot:
        await moot.do("ann", "remember", text="The price is ten.")
        assert (await moot.run("quote", "price")).output == "ten"
        assert prompts[0] == "- [ann] The price is ten."
        assert await moot.recall("bob", "quoted") == ["Quoted ten."]
        await moot.run("look", "What was said?")
        assert "- [desk] Quoted ten." in prompts[-1]
