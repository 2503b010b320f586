from folkmoot.archive import erasure
from folkmoot.archive.writer import Item
from folkmoot.audit.leaf import Kind
from folkmoot.wire.subjects import MESSAGES


def test_a_task_counts_as_erased_once_finished_and_until_it_gains_a_leaf(past, new_location):
    ada, task = past.keys.subject_label("ada@example.com"), "Reply-1"
    with past.open(new_location()) as writer:
        past.write(writer)
        archive = writer.archive
        before, other = erasure.holdings(archive, task), erasure.holdings(archive, "hung")
        subject, opening = next(each for each in before.leaves if each[1].kind == Kind.MESSAGE)
        assert erasure.unerased(archive, ada, opening.position) == {task: True}

        erasure.drop_content(archive, task, before.log_size, [b"\1" * 16])
        assert task in erasure.unerased(archive, ada, 10**6)
        erasure.finish(archive, {task: before.log_size})

        after = [leaf for _, leaf in erasure.holdings(archive, task).leaves]
        assert [leaf.hash for leaf in after] == [leaf.hash for _, leaf in before.leaves]
        assert {leaf.signed.content + leaf.signed.salt for leaf in after} == {b""}
        assert erasure.holdings(archive, "hung") == other
        assert erasure.unerased(archive, ada, 10**6) == {"refund_100%": True}

        assert erasure.revisited(archive, 0) == ([], before.log_size)
        with writer.advancing(MESSAGES, 10**6) as batch:
            batch.add_leaves([Item(Kind.MESSAGE, 10**6, subject, task, opening.data)])
        for since in (0, before.log_size):
            assert erasure.revisited(archive, since) == ([task], before.log_size + 1)
