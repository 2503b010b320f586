import pytest

from folkmoot.cli.checking.check import find_mistakes
from folkmoot.flow.document import Document
from folkmoot.project import brokers
from folkmoot.project.folder import Project

HEAD = """version: 1
flows:
  report: {steps: [{value: 1}]}
  private: {callers: [bank], steps: [{value: 1}]}
"""
SECRET = "whsec_" + "A" * 32


async def mistakes(folder, text):
    (folder / "folkmoot.yaml").write_text(HEAD + text)
    return await find_mistakes(Project(folder))


@pytest.mark.parametrize(
    ("section", "entry", "said"),
    [
        ("triggers", "- {cron: '0 25 * * *', flow: report}", "bad hour"),
        ("triggers", "- {cron: '0 9 * *', flow: report}", "number of fields"),
        ("triggers", "- {cron: '0 0 30 2 *', flow: report}", "day-of-month"),
        ("triggers", "- {cron: '@daily', timezone: Berlin, flow: report}", "'Europe/Berlin'"),
        ("triggers", "- {cron: '@daily', timezone: ../../etc, flow: report}", "no time zone"),
        ("triggers", "- {cron: '@daily', event: a, flow: report}", "one of `event` and `cron`"),
        ("triggers", "- {flow: report}", "one of `event` and `cron`"),
        ("triggers", "- {event: a, timezone: UTC, flow: report}", "`timezone` needs `cron`"),
        ("triggers", "- {cron: '@daily', flow: private}", "Add gateway"),
        ("sources", "a: {hook: github, secret: '${env:NO_SUCH:-}'}", "`hook` needs `secret`"),
        ("sources", "a: {hook: standard, secret: hunter2}", "whsec_"),
        ("sources", "a: {redis: 'http://:hunter2@host', stream: s}", "no URL"),
        ("sources", "a: {redis: 'redis://host', topic: s}", "`redis` needs `stream`"),
        ("sources", "a: {kafka: 'me:hunter2@host:1', topic: s}", "no Kafka servers"),
        ("sources", "report: {hook: github, secret: hunter2}", "has this name"),
        ("destinations", "a: {url: 'https://host/hunter2'}", "needs a `secret`"),
        ("destinations", f"a: {{url: 'host/hunter2', secret: {SECRET}}}", "no URL"),
        ("destinations", "a: {nats: b, flows: [reprot]}", "Did you mean 'report'"),
        ("destinations", "a: {nats: b, states: [running]}", "'done'"),
    ],
)
async def test_check_names_the_line_and_quotes_no_secret(tmp_path, section, entry, said):
    (mistake,) = await mistakes(tmp_path, f"{section}:\n  {entry}\n")
    assert mistake.line == 6
    assert said in str(mistake)
    assert "hunter2" not in str(mistake)


async def test_check_names_a_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(brokers, "find_spec", lambda name: None)
    (mistake,) = await mistakes(tmp_path, "sources:\n  a: {rabbit: 'amqp://host', queue: q}\n")
    assert "`rabbit` extra" in mistake.remedy


def test_a_schedule_is_the_same_however_it_is_spelled():
    def type_of(schedule):
        text = f"{HEAD}triggers:\n  - flow: report\n    {schedule}\n"
        return Document("folkmoot.yaml", text, {}).config.triggers[0].event

    assert type_of("cron: '@Daily'") == type_of("cron: 0 0  * * *\n    timezone: utc")
    assert type_of("cron: '@daily'") != type_of("cron: '@daily'\n    timezone: Asia/Tokyo")
