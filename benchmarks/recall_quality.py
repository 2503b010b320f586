"""How often recall finds a fact of the query's own kind: by keywords, embeddings, and both.

    python benchmarks/recall_quality.py train.csv test.csv

Both files have `text` and `category`, as Banking77's do. The first is stored, and the second asks.
A tenth of the first is also held out and asked, so that the weight need not be chosen on the test.
"""

import sys
import tempfile
from pathlib import Path

from folkmoot.flow.memory import MemorySpec
from folkmoot.project.embedding import Embedder, embedder_for
from folkmoot.project.folder import Project
from folkmoot.rows import read_rows
from folkmoot_services.memory.index import Index


def examples(path: str, embedder: Embedder) -> list:
    rows = [row.value for row in read_rows(Path(path))]
    vectors = embedder.facts([row["text"] for row in rows])
    return [
        (row["text"], vector, row["category"]) for row, vector in zip(rows, vectors, strict=True)
    ]


def report(title: str, stored: list, asked: list) -> None:
    index = Index(0)
    for text, vector, _ in stored:
        index.show(row := index.add(text), 0)
        index.embed(row, vector)
    print(f"{title}: {len(asked):,} queries over {len(stored):,} facts")
    for index.keywords in (1, 0.75, 0.5, 0.25, 0):
        hits = [
            [stored[row][2] == kind for row, _ in index.search(text, vector, [0], 5)]
            for text, vector, kind in asked
        ]
        first, any_of_five = (sum(any(h[:k]) for h in hits) / len(hits) for k in (1, 5))
        print(f"  keywords {index.keywords:4}: first {first:.1%}, among five {any_of_five:.1%}")


def main(train: str, test: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "folkmoot.yaml").write_text("version: 1")
        embedder = embedder_for(Project(folder), MemorySpec())
    stored = examples(train, embedder)
    report("held out", [each for n, each in enumerate(stored) if n % 10], stored[::10])
    report("test", stored, examples(test, embedder))


if __name__ == "__main__":
    main(*sys.argv[1:])
