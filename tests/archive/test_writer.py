import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.archive import log, overview, tables
from folkmoot.archive.index import Said
from folkmoot.archive.search import Query, search, summary
from folkmoot.archive.writer import Item, Writer
from folkmoot.audit import merkle
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.leaf import Kind
from folkmoot.audit.record import ReportedSpan
from folkmoot.audit.verifier import verify
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.refusal import Refusal
from folkmoot.wire.subjects import MESSAGES, SPANS


def contents(archive, *more):
    with archive.database.reading() as db:
        return {t.name: sorted(map(tuple, db.execute(t.select()))) for t in (*tables.INDEX, *more)}


def checkpoint(past, archive):
    return Checkpoint.verified(
        archive.checkpoint(), past.keys.root, past.keys.signer.key.verify_key
    )


def test_a_record_comes_back_as_it_went_in(past, archive):
    assert list(archive.tasks()) == list(past.records)
    for task, record in past.records.items():
        assert archive.record(task).leaves == record.leaves
    assert verify(archive.record("refund_100%"), past.keys.root).verdict == "verified"
    assert archive.record("no such task").messages == []


def test_every_leaf_is_in_the_signed_log_and_each_checkpoint_extends_the_last(past, new_location):
    with past.open(new_location()) as writer:
        archive, signed = writer.archive, []
        for batch in past.batches(7):
            past.write(writer, [batch])
            signed.append(checkpoint(past, archive))
        last = signed[-1]
        assert last.size == len(past.rows)
        for old in signed:
            proof = archive.hashes(merkle.consistency(old.size, last.size))
            merkle.check_consistency(old.size, old.root, last.size, last.root, proof)
        for task in past.records:
            leaves = {leaf.index: leaf.hash for leaf in archive.record(task).leaves}
            proof = archive.hashes(merkle.inclusion(leaves, last.size))
            merkle.check_inclusion(leaves, last.size, last.root, proof)


def test_writers_that_race_crash_and_repeat_store_each_item_once(past, archive, new_location):
    location = new_location()

    def write(seed):
        dice = random.Random(seed)
        with past.open(location) as writer:
            for stream, items, said in past.batches(2 + 3 * seed):
                if dice.random() < 0.1:
                    with pytest.raises(KeyError), writer.advancing(stream, 10**9) as batch:
                        batch.add_leaves(items)
                        batch.index(said)
                        raise KeyError
                past.write(writer, [(stream, items, said)] * dice.choice([1, 1, 2]))
            return checkpoint(past, writer.archive), contents(writer.archive, tables.nodes)

    with ThreadPoolExecutor() as threads:
        results = list(threads.map(write, range(3)))
    assert results == [(checkpoint(past, archive), contents(archive, tables.nodes))] * 3


def test_content_can_go_from_the_files_while_the_log_and_the_index_stay(
    past, archive, new_location, request
):
    location = new_location()

    def lingers():
        if isinstance(location, Path):
            return any(b"Why?" in file.read_bytes() for file in location.parent.iterdir())
        with database.writing() as db:
            db.exec_driver_sql("CHECKPOINT")
            file = db.exec_driver_sql("SELECT pg_relation_filepath('leaves')").scalar()
        return b"Why?" in (request.getfixturevalue("postgres").data / file).read_bytes()

    with past.open(location) as writer:
        past.write(writer)
        database, leaf = writer.archive.database, tables.leaves.c
        assert lingers()
        with database.writing() as db:
            for each in log.leaves(db, leaf.task.is_not(None)):
                bare = Signed(body=each.signed.body, signature=each.signed.signature)
                erased = replace(each, data=bare.SerializeToString())
                assert erased.hash == each.hash
                db.execute(
                    tables.leaves.update().where(leaf.leaf == each.index), {"data": erased.data}
                )
        database.scrub()
        assert not lingers()
        with database.writing() as db:
            db.exec_driver_sql("DELETE FROM about WHERE name = 'index'")
            db.exec_driver_sql("UPDATE tasks SET state = 'spoiled'")
    with past.open(location) as writer:
        assert contents(writer.archive) == contents(archive)


def test_a_stranger_cannot_join_or_end_a_task_by_naming_it(past, new_location):
    opening = Envelope.FromString(Signed.FromString(past.records["asked"].messages[0][1]).body)
    claim = Envelope(
        sender="mallory",
        recipient=opening.sender,
        task="asked",
        conversation=opening.conversation,
        reply=True,
        performative=INFORM,
    )
    with past.open(new_location()) as writer:
        past.write(writer)
        before = summary(writer.archive, "asked")
        with writer.advancing(MESSAGES, 10**6) as batch:
            batch.index([Said(10**6, Signed(), claim, "rivals")])
        assert summary(writer.archive, "asked") == before


def test_any_text_is_stored_and_found(past, new_location):
    noise = random.Random(0).randbytes(5000).hex()
    texts = ["nul\0here", "\1" + "0000", "'; DROP TABLE leaves; --", "é🙂", noise, noise + "!"]
    with past.open(new_location()) as writer:
        for at, text in enumerate(texts, 1):
            opening = Envelope(sender="operator", task=text[:200] + str(at), labels={"k": text})
            refusal = Refusal(at, "forged", text, "a", text, text[:300], "auditor")
            with writer.advancing(MESSAGES, at) as batch:
                batch.add_leaves([Item(Kind.ENTRY, at, text, text, b"")])
                batch.index([Said(at, Signed(), opening, "folkmoot")])
                batch.add_refusals([refusal])
        archive = writer.archive
        for at, text in enumerate(texts, 1):
            assert [leaf.position for leaf in archive.record(text).leaves] == [at]
            found = search(archive, Query(labels=(("k", text),))).tasks
            assert [each.task for each in found] == [text[:200] + str(at)]
        assert [each.reason for each in archive.refusals()] == texts
        assert [each.position for each in overview.latest_refusals(archive, 2, before=5)] == [4, 3]


def test_a_span_from_outside_joins_the_task_whose_trace_it_is_in(past, new_location):
    opening = Envelope.FromString(Signed.FromString(past.records["hung"].messages[0][1]).body)
    ours = ReportedSpan("shop", 7, Span(trace_id=opening.trace_id, name="click"), received=True)
    other = replace(ours, span=Span(trace_id=bytes(16)))
    with past.open(new_location()) as writer:
        with writer.advancing(SPANS, 2) as batch:
            batch.add_spans([(1, None, ours), (2, None, other)])
        past.write(writer)
        assert writer.archive.record("hung").spans == [ours]
        assert writer.archive.record("asked").spans == []


def test_another_projects_archive_is_refused(past, new_location):
    location = new_location()
    with past.open(location):
        pass
    with (
        pytest.raises(FolkmootError, match="another root key"),
        Writer.open(location, bytes(32), past.keys.signer.key),
    ):
        pass
