"""`GibbsLDA` beside tomotopy, on the same tokens. Run it as `python -m benchmarks.sampler DATA`."""

import argparse
import gzip
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import tomotopy
from scipy import sparse
from scipy.special import gammaln
from sklearn.feature_extraction.text import CountVectorizer

from llama_index_lda.lda import GibbsLDA
from llama_index_lda.lda.inference import BURN_IN, SAMPLES
from llama_index_lda.text import Analyzer

Row = tuple[str, str, str, float, str]

ALPHA, BETA = 0.05, 0.01
SERIAL_TARGETS = {20: 2, 100: 3, 500: 6}
ROUNDS, SECONDS_A_ROW = 5, 4
INFERRED_TOPICS, PASSAGES, QUESTIONS, TIMED_QUESTIONS = 100, 10_000, 1000, 30


class Corpus:
    """One set of tokens, in the form that each sampler takes."""

    def __init__(self, name: str, counts: sparse.csr_matrix, sweeps: int) -> None:
        self.name, self.counts, self.sweeps, self.documents = name, counts, sweeps, token_lists(counts)


class Fit(NamedTuple):
    seconds: float
    doc_topic: sparse.csr_matrix
    word_topic: sparse.csr_matrix


def rows(data: Path) -> Iterator[Row]:
    """(what, ours, tomotopy's, how many times faster ours is, target)."""
    short = read(data / "squad-dolly" / "corpus.jsonl.gz")
    wiki = read(data / "wiki-100k" / "corpus.jsonl.gz")
    words = vectorizer()
    abstracts = read(data / "scifact" / "corpus.jsonl.gz")
    corpora = [
        Corpus("squad-dolly", words.fit_transform(texts(short)), sweeps=30),
        Corpus("scifact", vectorizer().fit_transform(texts(abstracts)), sweeps=30),
        Corpus("wiki-100k by article", vectorizer().fit_transform(articles(wiki)), sweeps=10),
    ]
    for n_jobs, corpus, num_topics in product((1, 2), corpora, SERIAL_TARGETS):
        yield fit_row(corpus, num_topics, n_jobs)
    questions = words.transform(texts(read(data / "squad-dolly" / "queries.jsonl.gz")[:QUESTIONS]))
    passages = words.transform(texts(wiki[:PASSAGES]))
    yield from transform_rows(corpora[0], questions, passages)


def read(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts(records: list[dict[str, str]]) -> list[str]:
    return [f"{record.get('title', '')} {record['text']}" for record in records]


def articles(paragraphs: list[dict[str, str]]) -> list[str]:
    by_title = defaultdict(list)
    for paragraph in paragraphs:
        by_title[paragraph["title"]].append(paragraph["text"])
    return [" ".join(parts) for parts in by_title.values()]


def vectorizer() -> CountVectorizer:
    """Counts the words that the retriever would."""
    words_of = cache(Analyzer().words_of)
    return CountVectorizer(analyzer=lambda text: [w.stem for piece in text.split() for w in words_of(piece)])


def token_lists(counts: sparse.csr_matrix) -> list[list[str]]:
    """Each row as tomotopy takes it. It skips empty documents, so those are left out."""
    names = np.array([str(word) for word in range(counts.shape[1])], object)
    documents = np.split(names[counts.indices], counts.indptr[1:-1])
    repeats = np.split(counts.data, counts.indptr[1:-1])
    return [
        np.repeat(words, times).tolist()
        for words, times in zip(documents, repeats, strict=True)
        if len(words)
    ]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = perf_counter()
    result = work()
    return perf_counter() - start, result


def fit_row(corpus: Corpus, num_topics: int, n_jobs: int) -> Row:
    """The two take turns, with a new seed each round, until the row's time is used up."""
    counts = corpus.counts
    GibbsLDA(sweeps=1).fit(counts[np.argmax(counts.sum(axis=1))])  # Loads the kernel for this longest row.
    ours: list[Fit] = []
    peers: list[Fit] = []
    while len(ours) < ROUNDS and sum(fit.seconds for fit in ours + peers) < SECONDS_A_ROW:
        seed = len(ours) + 1
        lda = GibbsLDA(num_topics, ALPHA, BETA, corpus.sweeps, seed, n_jobs)
        seconds, _ = timed(partial(lda.fit, counts))
        ours.append(Fit(seconds, lda.doc_topic_counts_, lda.word_topic_counts_))
        peers.append(fit_peer(corpus, num_topics, seed, n_jobs)[1])
    our_time, peer_time = (median(fit.seconds for fit in fits) for fits in (ours, peers))
    our_fit, peer_fit = (median(map(log_likelihood, fits)) for fits in (ours, peers))
    return (
        f"fit, {corpus.name}, K = {num_topics}, n_jobs = {n_jobs}",
        f"{our_time:.2f} s, log-likelihood {our_fit:.3f} ({1 - our_fit / peer_fit:+.1%})",
        f"{peer_time:.2f} s, log-likelihood {peer_fit:.3f}",
        peer_time / our_time,
        f"{SERIAL_TARGETS[num_topics] if n_jobs == 1 else 2}x, log-likelihood within 1%",
    )


def fit_peer(corpus: Corpus, num_topics: int, seed: int, n_jobs: int) -> tuple[Any, Fit]:
    """Only `train` is timed, not handing the documents over or reading the counts back."""
    model = tomotopy.LDAModel(k=num_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0  # Keeps the priors as given.
    for document in corpus.documents:
        model.add_doc(document)
    with warnings.catch_warnings(action="ignore"):  # That two workers give another model each time.
        seconds, _ = timed(lambda: model.train(corpus.sweeps, workers=n_jobs))
    topics = np.concatenate([doc.topics for doc in model.docs])
    words = np.array(list(model.vocabs), int)[np.concatenate([doc.words for doc in model.docs])]
    docs = np.repeat(np.arange(len(corpus.documents)), list(map(len, corpus.documents)))
    doc_topic, word_topic = (
        sparse.csr_matrix((np.ones(len(topics), np.int32), (ids, topics)), (ids.max() + 1, num_topics))
        for ids in (docs, words)
    )
    return model, Fit(seconds, doc_topic, word_topic)


def log_likelihood(fit: Fit) -> float:
    """log p(words, topics) per token, with θ and φ integrated out."""

    def log_dirichlet_multinomial(counts: sparse.spmatrix, prior: float) -> float:
        sizes, prior_sum = np.ravel(counts.sum(axis=1)), prior * counts.shape[1]
        cells = gammaln(counts.data + prior) - gammaln(prior)
        return float(cells.sum() - (gammaln(sizes + prior_sum) - gammaln(prior_sum)).sum())

    total = log_dirichlet_multinomial(fit.doc_topic, ALPHA) + log_dirichlet_multinomial(
        fit.word_topic.T, BETA
    )
    return total / int(fit.doc_topic.sum())


def transform_rows(
    corpus: Corpus, questions: sparse.csr_matrix, passages: sparse.csr_matrix
) -> Iterator[Row]:
    """Both infer under tomotopy's model. It runs its default 100 sweeps, then as few as ours."""
    peer, fit = fit_peer(corpus, INFERRED_TOPICS, seed=1, n_jobs=1)
    lda = GibbsLDA.from_counts(fit.word_topic, ALPHA, BETA)
    lda.transform(questions)  # Loads the kernel.

    def peer_transform(counts: sparse.csr_matrix, sweeps: int) -> tuple[float, np.ndarray]:
        documents = [peer.make_doc(document) for document in token_lists(counts)]
        # Its fastest way. By default it pays for the whole model again with each document.
        seconds, (theta, _) = timed(lambda: peer.infer(documents, sweeps, workers=1, together=True))
        return seconds, np.array(theta)

    for what, counts, calls in (
        ("one question", questions, [row for row in questions[:TIMED_QUESTIONS] if row.nnz]),
        (f"{PASSAGES:,} passages", passages, [passages]),
    ):
        seen, held_out = halves(counts)
        our_perplexity = perplexity(lda.transform(seen), lda.topic_word_, held_out)
        for sweeps, target in ((100, "5x, perplexity no worse"), (BURN_IN + SAMPLES, "none")):
            turns = [(timed(partial(lda.transform, c))[0], peer_transform(c, sweeps)[0]) for c in calls]
            our_time, peer_time = np.median(turns, axis=0)
            peer_perplexity = perplexity(peer_transform(seen, sweeps)[1], lda.topic_word_, held_out)
            yield (
                f"transform, {what}, beside {sweeps} sweeps",
                f"{our_time * 1000:.4g} ms, perplexity {our_perplexity:,.0f}",
                f"{peer_time * 1000:.4g} ms, perplexity {peer_perplexity:,.0f}",
                float(peer_time / our_time),
                target,
            )


def halves(counts: sparse.csr_matrix) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Each token goes to one half at random. Rows with nothing in the first half are dropped."""
    seen = counts.copy()
    seen.data = np.random.default_rng(0).binomial(counts.data, 0.5)
    seen.eliminate_zeros()
    kept = seen.getnnz(axis=1) > 0
    return seen[kept], (counts - seen)[kept]


def perplexity(theta: np.ndarray, phi: np.ndarray, counts: sparse.csr_matrix) -> float:
    total = sum(np.log(mix @ phi[:, row.indices]) @ row.data for mix, row in zip(theta, counts, strict=True))
    return float(np.exp(-total / counts.sum()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds squad-dolly, scifact and wiki-100k in the BEIR layout")
    data = parser.parse_args().data
    print("| what | ours | tomotopy | times faster | target |\n|---|---|---|---|---|")
    for what, ours, peer, ratio, target in rows(data):
        print(f"| {what} | {ours} | {peer} | {ratio:.1f}x | {target} |", flush=True)


if __name__ == "__main__":
    main()
