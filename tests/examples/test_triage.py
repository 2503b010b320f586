"""The triage example on the real stack, with its real classifiers."""

import csv
import shutil
from pathlib import Path

import pytest
from model_server import ModelServer
from stack import Stack

ROOT = Path(__file__).parents[2]
BANKING = ROOT.parent / "shared" / "data" / "banking77"


def triage(folder, model, **env):
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(ROOT / "examples" / "triage", folder, ignore=ignored, dirs_exist_ok=True)
    return Stack(folder, env={"MODEL_URL": model.url, "TRIAGE_EXAMPLES": "", **env})


def test_a_reply_that_asks_for_a_secret_never_goes_out(tmp_path):
    with ModelServer(lambda body: "Send us your PIN.") as model, triage(tmp_path, model) as stack:
        lines = stack.cli("run", "answer", "--each", "tickets.csv", "--json").lines
        assert stack.cli("verify", "--all").code == 0
    outputs = [line["output"] for line in lines]
    assert [output["escalate"] for output in outputs] == [False, False, True]
    assert {output["wording"] for output in outputs} == {"approved"}
    assert not any("Send us" in output["reply"] for output in outputs)
    assert len(model.requests) == 3


@pytest.mark.skipif(not BANKING.is_dir(), reason="the Banking77 files are not beside the project")
@pytest.mark.timeout(900)
def test_real_tickets_get_the_same_good_answers_whatever_is_killed(tmp_path, full):
    tickets = BANKING / "test.csv"
    header, *rows = csv.reader(tickets.open(newline=""))
    # Every ticket is answered among the kills, and these are answered in peace as well.
    compared = slice(None, None, 1 if full else 10)
    with (tmp_path / "compared.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows[compared]])
    victims = ["coordinator", "negotiator", "senses", "nats"]

    with ModelServer(lambda body: "") as model:
        stack = triage(tmp_path, model, TRIAGE_EXAMPLES=str(BANKING / "train.csv"))
        with (tmp_path / "folkmoot.yaml").open("a") as config:
            config.write("\nservices: {coordinator: {replicas: 2}}\n")
        with stack:
            calm = stack.cli("run", "triage", "--each", "compared.csv", "--json").lines
            killed = stack.run_each_killing("triage", tickets, victims, every=250)
            stack.await_proof([line["task"] for line in (*calm, *killed)])

    outputs = [line["output"] for line in killed]
    assert [line["output"] for line in calm] == outputs[compared]
    right = [output["intent"] == label for output, (_, label) in zip(outputs, rows, strict=True)]
    kept = [
        is_right for is_right, output in zip(right, outputs, strict=True) if not output["escalate"]
    ]
    assert sum(right) / len(right) >= 0.92
    assert len(kept) / len(right) >= 0.85
    assert sum(kept) / len(kept) >= 0.97
