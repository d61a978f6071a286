"""`TopicIndex`, the public face of the words and topics of a set of nodes."""

import copy
import threading
from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from fsspec import AbstractFileSystem
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from scipy import sparse

from llama_index_lda.options import FitOptions, split_arguments
from llama_index_lda.stores import iter_nodes
from llama_index_lda.text import Analyzer, Tokenizer
from llama_index_lda.topic_index import storage
from llama_index_lda.topic_index.arrays import Floats
from llama_index_lda.topic_index.corpus import Corpus, Passages
from llama_index_lda.topic_index.model import TopicModel
from llama_index_lda.topic_index.vocabulary import Vocabulary

FIT_ARGUMENTS = (*FitOptions.model_fields, "language", "tokenizer", "show_progress")


class TopicIndex:
    """The words and topics of nodes, keyed by node id. Any number of threads and retrievers can share one.

    Make one with `from_nodes`, `from_index` or `from_persist_dir`.
    """

    def __init__(self, corpus: Corpus | None = None) -> None:
        if not isinstance(corpus, Corpus):
            raise TypeError(
                "A TopicIndex must be fitted. Call TopicIndex.from_nodes(nodes) or .from_index(index)."
            )
        self.corpus = corpus
        self._changing, self._refitting = threading.Lock(), threading.Lock()

    @classmethod
    def from_nodes(
        cls,
        nodes: Iterable[BaseNode],
        *,
        language: str | None = "english",
        tokenizer: Tokenizer | None = None,
        show_progress: bool = False,
        **fit: Any,
    ) -> Self:
        """Fit topics on nodes, read as a stream. `fit` takes the fields of `FitOptions`."""
        options = FitOptions(**split_arguments(fit, FIT_ARGUMENTS)[0])
        vocabulary = Vocabulary(Analyzer(language, tokenizer))
        passages = Passages.read(nodes, vocabulary).without_repeats()
        return cls(_fitted(vocabulary, passages, options, show_progress))

    @classmethod
    def from_index(cls, index: VectorStoreIndex, **fit: Any) -> Self:
        """Fit topics on every node that the index can search."""
        return cls.from_nodes(iter_nodes(index), **fit)

    @classmethod
    def from_persist_dir(
        cls,
        persist_dir: str | PathLike[str],
        fs: AbstractFileSystem | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> Self:
        """Load what `persist` saved. A custom tokenizer is code, so it must be passed again."""
        return cls(storage.load(persist_dir, fs, tokenizer)[0])

    def persist(self, persist_dir: str | PathLike[str], fs: AbstractFileSystem | None = None) -> None:
        """Save to a folder. If that is cut short, what the folder held before still loads."""
        storage.save(self.corpus, persist_dir, fs)

    def add(self, nodes: Iterable[BaseNode]) -> None:
        """Infer the topics of new or changed nodes. Their new words match at once."""
        passages = Passages.read(nodes, self.corpus.vocabulary).without_repeats()
        with self._changing:
            rows = self.corpus.current_rows(passages.node_ids.values, passages.fingerprints.values)
            if (rows < 0).any():
                self.corpus = self.corpus.extended(passages.take(np.flatnonzero(rows < 0)))

    def remove(self, node_ids: Iterable[str]) -> None:
        if isinstance(node_ids, str):
            raise TypeError(f"Pass a list of node ids, such as [{node_ids!r}].")
        with self._changing:
            self.corpus = self.corpus.without(self.corpus.rows_of(node_ids))

    def refit(self, show_progress: bool = False) -> None:
        """Fit the topics afresh on the nodes held now. Queries and changes go on meanwhile."""
        with self._refitting:
            before = self.corpus
            passages = before.passages.take(np.flatnonzero(before.alive))  # A copy: both may grow.
            fresh = _fitted(before.vocabulary, passages, before.model.options, show_progress)
            with self._changing:
                now, old_rows = self.corpus, len(before.alive)
                fresh = fresh.without(np.flatnonzero(~now.alive[:old_rows][before.alive]))
                added = old_rows + np.flatnonzero(now.alive[old_rows:])
                self.corpus = fresh.extended(now.passages.take(added)) if len(added) else fresh

    @property
    def drift(self) -> float:
        """The words added or removed since the last fit, as a share of those that it saw."""
        corpus = self.corpus
        lengths = corpus.passages.words.lengths
        kept = int(lengths[: corpus.fitted] @ corpus.alive[: corpus.fitted])
        return (corpus.length + corpus.model.fitted_words - 2 * kept) / max(corpus.model.fitted_words, 1)

    def __len__(self) -> int:
        return self.corpus.size

    def __bool__(self) -> bool:
        return True

    @property
    def node_ids(self) -> list[str]:
        corpus = self.corpus
        return list(corpus.node_ids[corpus.alive])

    @property
    def num_topics(self) -> int:
        return self.corpus.model.num_topics

    @property
    def words(self) -> list[str]:
        """One spelling of each stem: the columns of `counts` and `topic_word`."""
        corpus = self.corpus
        return corpus.vocabulary.spellings[: corpus.num_words]

    @property
    def counts(self) -> sparse.csr_matrix:
        """Nodes × words, in the order of `node_ids`."""
        corpus = self.corpus
        return corpus.live()[0].words.counts(corpus.num_words).tocsr()

    @property
    def doc_topic(self) -> Floats:
        """θ in the first chain, in the order of `node_ids`."""
        corpus = self.corpus
        return corpus.thetas.table(corpus.alive)

    @property
    def topic_word(self) -> Floats:
        """φ in the first chain. A word that is newer than the fit has probability 0."""
        corpus = self.corpus
        model, table = corpus.model, np.zeros((corpus.model.num_topics, corpus.num_words))
        table[:, : model.num_words] = model.chains[0].topic_word_
        return table

    @property
    def log_likelihood(self) -> Floats:
        """A token's mean log-probability after each sweep of the first chain."""
        return self.corpus.model.log_likelihood

    def top_words(self, count: int = 10) -> list[list[str]]:
        """The commonest words of each topic in the first chain."""
        corpus = self.corpus
        spellings = corpus.vocabulary.spellings
        return [
            [spellings[word] for word in corpus.words_of_topic(topic)[:count]]
            for topic in range(corpus.model.num_topics)
        ]

    def infer(self, text: str) -> Floats | None:
        """θ of a text in the first chain, or None if the topics know none of its words."""
        return self.corpus.theta(text)

    def __reduce__(self) -> tuple[type, tuple[Corpus]]:
        """Without the locks, so that a pipeline which holds one can be copied."""
        return type(self), (self.corpus,)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # Two writers must not share arrays.

    def __repr__(self) -> str:
        return f"TopicIndex({len(self):,} nodes, {self.num_topics} topics)"

    def _repr_html_(self) -> str:
        from llama_index_lda.display import topic_index_html

        return topic_index_html(self)


def _fitted(vocabulary: Vocabulary, passages: Passages, options: FitOptions, show_progress: bool) -> Corpus:
    model, topics = TopicModel.fit(passages.words, len(vocabulary), options, show_progress)
    return Corpus.of(vocabulary, model, passages, topics, len(passages))
