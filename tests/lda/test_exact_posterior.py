"""The chain's long-run frequencies, against a posterior found by listing every state."""

import itertools
import math
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, softmax

from llama_index_lda.lda import GibbsLDA, chain, inference, kernels

SWEEPS = 50_000
BOUND = 0.02  # In total variation. Sampling noise alone gives about 0.01.
# Five tokens: a word repeated in a document, a word shared by two, and batches of one and two.
COUNTS = np.array([[2, 1, 0], [1, 0, 1]])
NARROW = np.uint8, np.float32  # The types of C(d,k) and C(k,v). Each pair has its own compiled kernel.


def start(counts, num_topics, alpha, beta, blocks=1):
    return chain.Chain(sparse.csr_matrix(counts, dtype=np.int32), num_topics, alpha, beta, 1, blocks)


def tokens(state):
    """The document and the word of every token, in the chain's order."""
    docs, ranks, first = [], [], 0
    for stripe in state.stripes:
        sizes = np.diff(stripe.cell_starts[:: state.blocks])
        docs.append(stripe.docs)
        ranks.append(np.repeat(first + np.arange(len(sizes)), sizes) * chain.GROUP + stripe.slots)
        first += len(sizes)
    return np.concatenate(docs), state.words[np.concatenate(ranks)]


def visit(state, sweeps=SWEEPS):
    visited = []
    for _ in range(sweeps):
        state.sweep()
        visited.append(np.concatenate([stripe.topics for stripe in state.stripes]))
    return np.array(visited)


def log_joint(assignments, docs, words, alpha, beta):
    """log p(z, w) up to a constant, for each row of `assignments`. An unused topic adds nothing."""

    def log_rising(counts, prior):
        return gammaln(counts + prior) - gammaln(prior)

    in_doc, is_word = np.eye(docs.max() + 1)[docs], np.eye(words.max() + 1)[words]
    total = 0
    for topic in range(assignments.max() + 1):
        chosen = assignments == topic
        total += log_rising(chosen @ in_doc, alpha).sum(axis=1) + log_rising(chosen @ is_word, beta).sum(
            axis=1
        )
        total -= log_rising(chosen.sum(axis=1), beta * is_word.shape[1])
    return total


def pattern(assignment):
    """Which tokens share a topic. States that differ only in the topics' names are equally likely."""
    names = {}
    return tuple(names.setdefault(topic, len(names)) for topic in assignment)


def distance(state, visited, alpha, beta):
    size = visited.shape[1]
    patterns = sorted(
        {pattern(z) for z in itertools.product(range(min(size, state.num_topics)), repeat=size)}
    )
    namings = [math.perm(state.num_topics, max(p) + 1) for p in patterns]
    exact = softmax(log_joint(np.array(patterns), *tokens(state), alpha, beta) + np.log(namings))
    seen = Counter(map(pattern, visited.tolist()))
    return np.abs(exact - np.array([seen[p] for p in patterns]) / len(visited)).sum() / 2


def worst_pair(state, alpha, beta):
    """The largest error in the chance that two tokens share a topic, where states are too many to count."""

    def sharing(assignments, weights):
        signs = 2.0 * assignments - 1
        return (1 + (signs.T * weights) @ signs) / 2

    assert state.num_topics == 2
    every = np.arange(2**state.num_tokens)[:, None] >> np.arange(state.num_tokens) & 1
    exact = sharing(every, softmax(log_joint(every, *tokens(state), alpha, beta)))
    return np.abs(sharing(visit(state), 1 / SWEEPS) - exact).max()


@pytest.mark.parametrize(
    ("num_topics", "alpha", "beta", "types"),
    [
        pytest.param(3, 0.5, 0.5, NARROW, id="accepted-and-rejected"),
        pytest.param(2, 0.3, 10.0, NARROW, id="mostly-accepted"),
        pytest.param(2, 1.0, 0.05, NARROW, id="mostly-rejected"),
        pytest.param(16, 0.05, 0.5, NARROW, id="one-full-vector"),
        pytest.param(37, 0.02, 0.5, NARROW, id="several-vectors-and-padding"),
        pytest.param(200, 0.004, 0.5, NARROW, id="many-vectors"),
        pytest.param(20, 0.04, 0.5, (np.uint16, np.float32), id="long-documents"),
        pytest.param(20, 0.04, 0.5, (np.uint32, np.int32), id="widest-counts"),
    ],
)
def test_states_match_the_exact_posterior(num_topics, alpha, beta, types, monkeypatch):
    monkeypatch.setattr(chain, "count_types", lambda *_: types)
    state = start(COUNTS, num_topics, alpha, beta)
    visited = visit(state)
    assert distance(state, visited, alpha, beta) < BOUND
    shares = np.bincount(visited.ravel(), minlength=num_topics) / visited.size
    assert np.abs(shares - 1 / num_topics).sum() / 2 < 0.01 * num_topics**0.5


def test_full_batches_and_several_stripes_match_the_exact_posterior(monkeypatch):
    monkeypatch.setattr(chain, "STEP", 8)
    counts = np.eye(16, 17, dtype=int)
    counts[0, 1] = counts[2, 16] = 1
    state = start(counts, 2, 0.3, 0.1)
    assert len(state.stripes) == 2
    assert state.stripes[0].batch_sizes.max() >= 15
    assert worst_pair(state, 0.3, 0.1) < 0.015


@pytest.mark.parametrize(
    "priors",
    [
        pytest.param((0.65, 0.5, 1.5), id="alpha-30%-too-large"),
        pytest.param((0.5, 0.5, 0.5), id="beta-for-V-times-beta"),
        pytest.param((0.5, 0.5, 1e6), id="topic-sizes-ignored"),
    ],
)
def test_an_altered_conditional_breaks_the_bound(priors):
    state = start(COUNTS, 3, 0.5, 0.5)
    assert state.priors == (0.5, 0.5, 1.5)
    state.priors = tuple(np.float32(priors))
    assert distance(state, visit(state), 0.5, 0.5) > 1.5 * BOUND


def test_a_kernel_that_accepts_every_proposal_breaks_the_bound(tmp_path, monkeypatch):
    source = Path(kernels.__file__).read_text(encoding="utf-8")
    assert source.count("* excess > 1") == 1
    (tmp_path / "altered.py").write_text(source.replace("* excess > 1", "* excess < 0"), encoding="utf-8")
    monkeypatch.setattr(kernels, "resample", runpy.run_path(tmp_path / "altered.py")["resample"])
    state = start(COUNTS, 3, 0.5, 0.5)
    assert distance(state, visit(state), 0.5, 0.5) > 1.5 * BOUND


def test_the_parallel_schedule_stays_near_the_exact_posterior():
    counts = np.zeros((4, 17), int)  # Two groups of words, so that both workers have some.
    counts[np.arange(17) % 4, np.arange(17)] = 1
    counts[1, 0] = 1
    assert worst_pair(start(counts, 2, 0.5, 0.1, blocks=2), 0.5, 0.1) < 0.03


@pytest.mark.parametrize("num_topics", [3, 20])
def test_inference_matches_the_exact_posterior_mean(num_topics, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLES", 100_000)
    word_topic = np.random.default_rng(0).poisson(1.0, (3, num_topics)) ** 2
    model = GibbsLDA.from_counts(word_topic, alpha=0.2, beta=0.1)
    words = [0, 0, 2]
    every = np.array(list(itertools.product(range(num_topics), repeat=len(words))))
    counts = np.eye(num_topics)[every].sum(axis=1)
    posterior = softmax(
        np.log(model.topic_word_[every, words]).sum(axis=1) + gammaln(counts + 0.2).sum(axis=1)
    )
    exact = (posterior @ counts + 0.2) / (len(words) + num_topics * 0.2)
    assert np.abs(model.transform([[2, 0, 1]])[0] - exact).sum() / 2 < 0.005
