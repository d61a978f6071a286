"""SQuAD's answer scores, trec_eval's ranking scores, and the paired bootstrap."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CUTOFF = 10
RESAMPLES = 10_000

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def exact_match(prediction: str, answers: Sequence[str]) -> float:
    return float(_tokens(prediction) in _accepted(answers))


def token_f1(prediction: str, answers: Sequence[str]) -> float:
    """The best overlap with any answer. Where there is no answer, only abstaining scores."""
    predicted = _tokens(prediction)

    def overlap(answer: list[str]) -> float:
        shared = (Counter(predicted) & Counter(answer)).total()
        return 2 * shared / (len(predicted) + len(answer)) if predicted or answer else 1.0

    return max(map(overlap, _accepted(answers)))


def _tokens(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _accepted(answers: Sequence[str]) -> list[list[str]]:
    return list(filter(None, map(_tokens, answers))) or [[]]


def ndcg(ranking: Sequence[str], relevant: Mapping[str, int]) -> float:
    """With grades as gains."""

    def discounted(grades: Iterable[int]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))

    ideal = discounted(sorted(relevant.values(), reverse=True)[:CUTOFF])
    return discounted(relevant.get(passage, 0) for passage in ranking[:CUTOFF]) / ideal


def recall(ranking: Sequence[str], relevant: Mapping[str, int]) -> float:
    return len(relevant.keys() & ranking[:CUTOFF]) / len(relevant)


def reciprocal_rank(ranking: Sequence[str], relevant: Mapping[str, int]) -> float:
    return next((1 / rank for rank, passage in enumerate(ranking[:CUTOFF], 1) if passage in relevant), 0.0)


class Difference(NamedTuple):
    """A mean difference and its 95% interval."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return "{} [{}, {}]".format(*(format(value, spec or "+z.1f") for value in self))

    def __str__(self) -> str:
        return format(self)


def paired_difference(scores: ArrayLike, baseline: ArrayLike) -> Difference:
    """Resample the questions, keeping each one's two scores together."""
    differences = np.subtract(np.asarray(scores), np.asarray(baseline))
    if len(differences) == 1:  # Resampling one question would claim certainty.
        return Difference(float(differences[0]), -math.inf, math.inf)
    generator = np.random.default_rng(0)
    means = [
        generator.choice(differences, (100, len(differences))).mean(axis=1) for _ in range(RESAMPLES // 100)
    ]
    low, high = np.percentile(means, [2.5, 97.5])
    return Difference(float(differences.mean()), float(low), float(high))
