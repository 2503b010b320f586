"""Finding personal data in English text, with Presidio. It is slow to import."""

import threading
from collections.abc import Collection, Iterator

import spacy
from presidio_analyzer import AnalyzerEngine, RecognizerRegistry
from presidio_analyzer import predefined_recognizers as recognizers
from presidio_analyzer.nlp_engine import SpacyNlpEngine

_LEAST_SCORE = 0.4
"""That of a phone number with no word like "phone" near it."""
_PIECE, _OVERLAP = 4000, 400
"""In characters. Some of Presidio's patterns are quadratic, and spaCy's memory grows with text."""


class _Emails(recognizers.EmailRecognizer):  # type: ignore[misc]
    def validate_result(self, pattern_text: str) -> bool:
        """Presidio's own check fetches a list of domains, and passes over private ones."""
        return True


class Analyzer:
    def __init__(self, model: str | None) -> None:
        """With no spaCy `model` it finds no names or places."""
        engine = SpacyNlpEngine()  # Its own `load` would download a model.
        engine.nlp = {"en": spacy.load(model, exclude=["parser"]) if model else spacy.blank("en")}
        known = [
            _Emails(),
            recognizers.CreditCardRecognizer(),
            recognizers.IbanRecognizer(),
            recognizers.IpRecognizer(),
            recognizers.PhoneRecognizer(),
            recognizers.SpacyRecognizer(),
            recognizers.UsSsnRecognizer(),
        ]
        self._engine = AnalyzerEngine(RecognizerRegistry(known), engine)
        self._turn = threading.Lock()

    def find(self, text: str, entities: Collection[str]) -> Iterator[tuple[int, int, str]]:
        """Where each begins and ends, and which of Presidio's entities it is."""
        for start in range(0, max(len(text) - _OVERLAP, 1), _PIECE - _OVERLAP):
            with self._turn:
                found = self._engine.analyze(
                    text[start : start + _PIECE], "en", list(entities), score_threshold=_LEAST_SCORE
                )
            yield from ((start + each.start, start + each.end, each.entity_type) for each in found)
