"""The reader behind a cache, so that no (question, context) is read twice."""

import json
import platform
import time
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from llama_index_lda import reader as spans
from llama_index_lda.evaluation.cache import Cache, model_version
from llama_index_lda.reader import Answer, Reader, best_answer


class Reading(NamedTuple):
    """A question, and the texts that are each read alone for it."""

    question: str
    contexts: Sequence[str]


class CachedReader:
    def __init__(self, reader: Reader, cache: Cache) -> None:
        self._reader = reader
        self._cache = cache
        self.settings = {
            "model": reader.model,
            "version": model_version(reader.model),
            "precision": reader.precision,
            "tokens": [spans.WINDOW, spans.OVERLAP, spans.LONGEST_QUESTION, spans.LONGEST_ANSWER],
        }

    def answers(self, readings: Sequence[Reading], abstain: bool = False) -> list[Answer]:
        """What `Reader.answer` gives for each reading."""
        pairs: list[tuple[str, ...]] = [
            (question, text) for question, contexts in readings for text in contexts
        ]
        values = iter(self._cache.fetch(["span", self.settings], pairs, self._read, "Reading"))
        return [
            best_answer([Answer(*json.loads(next(values))) for _ in contexts], abstain)
            for _, contexts in readings
        ]

    def seconds(self, readings: Sequence[Reading]) -> list[float]:
        """How long each takes when read afresh. The times are kept, so that a killed run resumes."""
        if not readings:
            return []
        import torch

        machine = [platform.node(), torch.__version__, torch.get_num_threads()]
        items = [(question, *contexts) for question, contexts in readings]
        self._reader.read([("Is it warm?", "The first read is slower than the rest.")])
        times = self._cache.fetch(
            ["seconds", self.settings, machine], items, self._time, "Timing", characters=1
        )
        return list(map(float, times))

    def _read(self, pairs: list[tuple[str, ...]]) -> list[bytes]:
        answers = self._reader.read([(question, context) for question, context in pairs])
        return [json.dumps(astuple(answer)).encode() for answer in answers]

    def _time(self, items: list[tuple[str, ...]]) -> list[bytes]:
        ((question, *contexts),) = items
        start = time.perf_counter()
        self._reader.read([(question, context) for context in contexts])
        return [str(time.perf_counter() - start).encode()]
