"""Embeddings of a data set's texts: ready ones if they are of the model, else cached, else computed."""

from collections.abc import Sequence

import numpy as np

from llama_index_lda.embedding import load_embedding
from llama_index_lda.evaluation.cache import Cache, model_version
from llama_index_lda.evaluation.data import ReadyVectors
from llama_index_lda.precision import resolve_precision
from llama_index_lda.stores.simple import to_unit_length

CHECKED_ROWS = 16
SAME_MODEL_COSINE = 0.998  # Leaves room for vectors that were rounded to int8.


class Embedder:
    def __init__(self, model: str, cache: Cache, ready: Sequence[ReadyVectors] = ()) -> None:
        self.model = load_embedding(model)
        self.settings = {"model": model, "version": model_version(model), "precision": resolve_precision()}
        self._cache = cache
        self._ready = ready

    def embed(self, texts: Sequence[str], are_questions: bool = False) -> np.ndarray:
        """Unit vectors, a row for each text."""
        vectors: dict[str, np.ndarray] = {}
        for ready in self._ready:
            if ready.are_questions == are_questions:
                vectors |= self._if_of_this_model(ready)
        missing = [text for text in texts if text not in vectors]
        vectors |= self._compute(missing, are_questions)
        return _unit([vectors[text] for text in texts])

    def _if_of_this_model(self, ready: ReadyVectors) -> dict[str, np.ndarray]:
        """An .npy file does not name its model, so embed some of its rows again and compare."""
        stored = np.load(ready.path)
        if stored.ndim == 2 and len(stored) == len(ready.texts) > 0 and stored.any(axis=1).all():
            rows = np.linspace(0, len(stored) - 1, CHECKED_ROWS, dtype=int)
            texts = [ready.texts[row] for row in rows]
            computed = self._compute(texts, ready.are_questions)
            fresh, old = _unit([computed[text] for text in texts]), _unit(stored[rows])
            if fresh.shape == old.shape and (fresh * old).sum(axis=1).min() >= SAME_MODEL_COSINE:
                return dict(zip(ready.texts, stored, strict=True))
        return {}

    def _compute(self, texts: Sequence[str], are_questions: bool) -> dict[str, np.ndarray]:
        def embed(batch: list[str]) -> list[bytes]:
            if are_questions:
                vectors = [self.model.get_query_embedding(text) for text in batch]
            else:
                vectors = self.model.get_text_embedding_batch(batch)
            return [np.array(vector, np.float32).tobytes() for vector in vectors]

        texts = sorted(texts, key=len, reverse=True)  # Batches of like length waste little on padding.
        settings = ["vector", self.settings, are_questions]
        values = self._cache.fetch(settings, texts, embed, "Embedding")
        return {text: np.frombuffer(value, np.float32) for text, value in zip(texts, values, strict=True)}


def _unit(rows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    return to_unit_length(np.array(rows, np.float32))
