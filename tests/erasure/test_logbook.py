import contextvars
import io
import json
import random
from functools import partial

import pytest

from folkmoot.host.logbook import JsonLines, Lines, blank, served

TASKS = ["", "a", "ab", 'a"] ', "é\\", '[task "a"] ']
PIECES = ["\n", " ", "\r", "2026-01-01 10:00:00,000 ", '[task "ab"] ', "\ud800", '"}', "\\"]
PIECES += ['"task": "a", "trace_id": "", "message": "']


def write(lines, task, text):
    context = contextvars.copy_context()
    context.run(served.set, task)
    context.run(lines.write, text)


@pytest.mark.parametrize("form", [Lines, partial(JsonLines, service="agent")])
def test_blanking_takes_all_that_a_task_wrote_and_nothing_of_another_task(tmp_path, form):
    for seed in range(30):
        rng, buffer = random.Random(seed), io.BytesIO()
        lines, words = form(buffer), {task: [] for task in TASKS}
        for n in range(60):
            task = rng.choice(TASKS)
            words[task].append(word := f"<{n}>")
            write(lines, task, "".join([*rng.choices(PIECES, k=2), word, rng.choice(PIECES)]))
        lines.flush()
        (path := tmp_path / "agent.log").write_bytes(buffer.getvalue())

        blank(path, [gone := rng.choice(TASKS[1:])])

        left = path.read_bytes()
        assert len(left) == len(buffer.getvalue())
        for task in TASKS[1:]:
            assert {word.encode() in left for word in words[task]} == {task != gone}, seed
        if form is not Lines:
            assert {json.loads(line)["service"] for line in left.splitlines()} == {"agent"}


def test_a_print_is_one_line_with_its_time_first():
    buffer = io.BytesIO()
    lines = Lines(buffer)
    for piece in ("paid", " ", "5", "\n"):
        write(lines, "t1", piece)
    assert buffer.getvalue()[23:] == b' [task "t1"] paid 5\n'
