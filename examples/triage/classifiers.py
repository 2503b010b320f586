"""Three agents that read a ticket in three ways, and so tend to make different mistakes.

Heavy libraries are imported where they are used: each agent is a process of its own, and one
that starts from the cache never loads scikit-learn.
"""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np
from learning import Model, best_intent, fit, learned
from pydantic import BaseModel

from folkmoot import Agent, Context, FolkmootError

ENCODER = "Xenova/all-MiniLM-L6-v2"

Classifier = Callable[[str], str]

words = Agent("words")
letters = Agent("letters")
senses = Agent("senses")


class Ticket(BaseModel):
    text: str


@words.skill
@letters.skill
@senses.skill
def classify(ticket: Ticket, ctx: Context) -> str:
    """Name what the customer wants."""
    classifier: Classifier = ctx.deps
    return classifier(ticket.text)


@words.lifespan
async def learn_words() -> AsyncIterator[Classifier]:
    yield await asyncio.to_thread(by_terms, word_grams)


@letters.lifespan
async def learn_letters() -> AsyncIterator[Classifier]:
    yield await asyncio.to_thread(by_terms, letter_grams)


@senses.lifespan
async def learn_senses() -> AsyncIterator[Classifier]:
    yield await asyncio.to_thread(by_meaning)


def split(text: str) -> list[str]:
    # Bounded, because the cache pads every term to the length of the longest.
    return re.findall(r"\w{1,24}", text.lower())


def word_grams(text: str) -> list[str]:
    """Words, and pairs of neighbours."""
    found = split(text)
    return found + [f"{first} {second}" for first, second in pairwise(found)]


def letter_grams(text: str) -> list[str]:
    """Runs of two to five letters within a word, most of which survive a typo."""
    padded = [f" {word} " for word in split(text)]
    return [w[i : i + n] for w in padded for n in range(2, 6) for i in range(len(w) - n + 1)]


def by_terms(terms: Callable[[str], list[str]]) -> Classifier:
    """A linear SVM over the TF-IDF weights of a text's terms."""

    def learn(texts: list[str], intents: list[str]) -> Model:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.svm import LinearSVC

        tfidf = TfidfVectorizer(analyzer=terms, sublinear_tf=True)
        svm = LinearSVC(class_weight="balanced", dual=True, tol=0.01, random_state=0)
        model = fit(svm, tfidf.fit_transform(texts), intents)
        return model | {"terms": tfidf.get_feature_names_out().astype(str), "idf": tfidf.idf_}

    model = learned(terms.__name__, learn)
    row_of = {term: row for row, term in enumerate(model["terms"].tolist())}

    def classifier(text: str) -> str:
        counts = Counter(row_of[term] for term in terms(text) if term in row_of)
        rows = list(counts)
        tfidf = (1 + np.log(list(counts.values()))) * model["idf"][rows]
        return best_intent(model, unit(tfidf), rows)

    return classifier


def by_meaning() -> Classifier:
    """Logistic regression over sentence embeddings."""
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(encoder_file("tokenizer.json")))
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Tickets run side by side; more threads would only compete.
    weights = encoder_file("onnx/model_quantized.onnx")
    encoder = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(text: str) -> np.ndarray:
        # Never batched: int8 scales are chosen per batch, so neighbours would change the result.
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        return unit(encoder.run(None, feed)[0][0].mean(axis=0))

    def learn(texts: list[str], intents: list[str]) -> Model:
        from sklearn.linear_model import LogisticRegression

        with ThreadPoolExecutor(max_workers=4) as pool:
            embeddings = np.array(list(pool.map(embed, texts)))
        regression = LogisticRegression(C=30, class_weight="balanced", max_iter=500)
        return fit(regression, embeddings, intents)

    revision = weights.parents[1].name  # The hub keeps each revision in a folder of its own.
    model = learned("meaning", learn, revision, version("onnxruntime"), version("tokenizers"))
    return lambda text: best_intent(model, embed(text))


def encoder_file(name: str) -> Path:
    """One of the encoder's files, downloaded only if this machine lacks it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(path := try_to_load_from_cache(ENCODER, name), str):
        return Path(path)
    try:
        return Path(hf_hub_download(ENCODER, name))
    except Exception as error:  # The hub passes on its HTTP library's errors as well as its own.
        raise FolkmootError(
            "bad_config",
            f"Cannot download {name} of {ENCODER}: {error}",
            "The first start needs to reach huggingface.co, or a mirror named by HF_ENDPOINT.",
        ) from error


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
