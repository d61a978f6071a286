"""θ as the thesis uses it: one chain's posterior mean, compared by cosine."""

import numpy as np

from llama_index_lda.topic_index.arrays import Floats, Mask, Ragged
from llama_index_lda.topic_index.model import TopicModel


class Thetas:
    """Kept as sparse counts, since the prior makes θ itself dense."""

    def __init__(self, topics: Ragged, model: TopicModel) -> None:
        counts, alpha = (
            topics.matrix(model.all_topics)[:, : model.num_topics].astype(float),
            model.options.alpha,
        )
        ones = np.ones(model.num_topics)
        self._counts, self._alpha = counts, alpha
        self._norms = np.sqrt(counts.power(2) @ ones + 2 * alpha * (counts @ ones) + len(ones) * alpha**2)

    def table(self, rows: Mask) -> Floats:
        table = self._counts[rows].toarray() + self._alpha
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def cosines(self, theta: Floats) -> Floats:
        """Of each row's θ with `theta`, which sums to 1."""
        return np.asarray((self._counts @ theta + self._alpha) / (self._norms * np.linalg.norm(theta)))
