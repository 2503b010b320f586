"""What the classifiers share: the examples, a linear model as plain arrays, and its cache."""

import hashlib
import inspect
import logging
import os
import uuid
import zipfile
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from folkmoot import FolkmootError
from folkmoot.rows import read_rows

Model = dict[str, np.ndarray]
"""Arrays rather than a pickle: loading them runs no code and needs only numpy."""

EXAMPLE = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "category": {"type": "string"}},
    "required": ["text", "category"],
}
REMEDY = "Set TRIAGE_EXAMPLES to a file with the columns text and category, both filled in."


def examples_file() -> Path:
    """The file that TRIAGE_EXAMPLES names, from where the user stood or from the project."""
    name = os.environ.get("TRIAGE_EXAMPLES")
    if not name:
        return Path(__file__).with_name("examples.csv")
    for folder in (os.environ.get("FOLKMOOT_CALLER_DIR", "."), "."):
        if (path := folder / Path(name).expanduser()).is_file():
            return path
    raise FolkmootError("bad_config", f"TRIAGE_EXAMPLES names {name}, which is no file", REMEDY)


def read_examples(path: Path) -> tuple[list[str], list[str]]:
    """The texts, and the intent of each."""
    texts, intents = [], []
    for row in read_rows(path, EXAMPLE):
        if row.problem:
            raise FolkmootError("bad_config", row.problem)
        text, intent = row.value["text"].strip(), row.value["category"].strip()
        if not (text and intent):
            raise FolkmootError("bad_config", f"{path}, row {row.number}: a cell is empty", REMEDY)
        texts.append(text)
        intents.append(intent)
    if len(set(intents)) < 2:
        raise FolkmootError(
            "bad_config", f"{path} has fewer than two categories", "Add examples of another."
        )
    return texts, intents


def fit(estimator: Any, features: Any, intents: list[str]) -> Model:
    """Fit a linear scikit-learn classifier, and keep what `best_intent` needs of it."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # Otherwise the sums would depend on the number of cores.
        estimator.fit(features, intents)
    weights, bias = estimator.coef_, estimator.intercept_
    if len(estimator.classes_) == 2:  # Of two classes, scikit-learn scores only the second.
        weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
    weights = np.ascontiguousarray(weights.T, dtype=np.float32)
    return {"intents": estimator.classes_, "weights": weights, "bias": bias}


def best_intent(model: Model, values: np.ndarray, rows: list[int] | slice = slice(None)) -> str:
    """The intent that scores highest, given the values of all features or of those in `rows`."""
    scores = values @ model["weights"][rows] + model["bias"]
    return str(model["intents"][scores.argmax()])


def learned(name: str, learn: Callable[[list[str], list[str]], Model], *versions: str) -> Model:
    """Learn from the examples, unless the same code has already learned from the same ones."""
    examples = examples_file()
    key = hashlib.sha256(repr((version("scikit-learn"), np.__version__, versions)).encode())
    for source in (examples, Path(inspect.getfile(learn)), Path(__file__)):
        key.update(hashlib.sha256(source.read_bytes()).digest())
    cache = Path(os.environ.get("TRIAGE_CACHE") or ".folkmoot/cache")
    path = cache / f"{name}-{key.hexdigest()[:16]}.npz"

    # A file that is missing or damaged, in whatever way, is learned again.
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        if archive.testzip() is None:
            with np.load(path) as arrays:
                return dict(arrays)

    model = learn(*read_examples(examples))
    try:
        save(model, path)
    except OSError as error:
        logging.getLogger(__name__).warning("The next start will learn again: %s", error)
    return model


def save(model: Model, path: Path) -> None:
    """Write by renaming, so that another replica never reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"partial-{uuid.uuid4().hex}.npz")
    try:
        np.savez(partial, **model)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
