import _thread
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln

from llama_index_lda.lda import GibbsLDA, chain, inference

TOPICS = 8


@pytest.fixture(scope="module")
def planted():
    """Counts drawn from a known θ and φ."""
    rng = np.random.default_rng(0)
    theta, phi = rng.dirichlet([0.1] * TOPICS, 600), rng.dirichlet([0.05] * 400, TOPICS)
    return sparse.csr_matrix(rng.multinomial(80, theta @ phi)), theta, phi


@pytest.fixture(scope="module")
def counts(planted):
    return planted[0]


@pytest.fixture(scope="module")
def model(counts):
    return GibbsLDA(TOPICS).fit(counts)


def distance(left, right):
    return np.abs(left - right).sum(axis=-1) / 2


def same_state(left, right):
    return (left.doc_topic_counts_ != right.doc_topic_counts_).nnz == 0 and (
        left.word_topic_counts_ != right.word_topic_counts_
    ).nnz == 0


def assert_counts_add_up(model, counts):
    by_doc, by_word = model.doc_topic_counts_.toarray(), model.word_topic_counts_.toarray()
    np.testing.assert_array_equal(by_doc.sum(axis=1), np.ravel(counts.sum(axis=1)))
    np.testing.assert_array_equal(by_word.sum(axis=1), np.ravel(counts.sum(axis=0)))
    np.testing.assert_array_equal(by_doc.sum(axis=0), by_word.sum(axis=0))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_recovers_planted_topics_in_seen_and_unseen_documents(planted, n_jobs):
    counts, theta, phi = planted
    # A chain can settle with two topics merged, so take the likeliest of a few, as a user would.
    models = [GibbsLDA(TOPICS, seed=seed, n_jobs=n_jobs).fit(counts[:500]) for seed in range(3)]
    model = max(models, key=lambda model: model.log_likelihood_[-1])
    _, match = linear_sum_assignment(distance(phi[:, None], model.topic_word_))
    assert distance(phi, model.topic_word_[match]).max() < 0.08
    assert distance(theta[:500], model.doc_topic_[:, match]).mean() < 0.08
    assert distance(theta[500:], model.transform(counts[500:])[:, match]).mean() < 0.08


def test_separates_the_three_teaching_documents():
    texts = ["ball score goal brownie ball", "policy vote pie policy state", "pizza pie pizza brownie ball"]
    words = sorted(set(" ".join(texts).split()))
    counts = [[text.split().count(word) for word in words] for text in texts]
    models = [GibbsLDA(3, 0.1, 0.1, sweeps=50, seed=seed).fit(counts) for seed in range(100)]

    def log_joint(model):
        by_doc, by_word = model.doc_topic_counts_.toarray(), model.word_topic_counts_.toarray()
        sizes = by_word.sum(axis=0) + 0.1 * len(words)
        return gammaln(by_doc + 0.1).sum() + gammaln(by_word + 0.1).sum() - gammaln(sizes).sum()

    # The first and last share two words, and the posterior joins them almost as often as not.
    assert sorted(max(models, key=log_joint).doc_topic_counts_.toarray().tolist()) == [
        [0, 0, 5],
        [0, 5, 0],
        [5, 0, 0],
    ]
    main = np.array([model.doc_topic_.argmax(axis=1) for model in models])
    assert np.mean(main[:, 0] != main[:, 1]) > 0.9


def test_estimates_are_the_posterior_means_of_the_counts(model, counts):
    assert_counts_add_up(model, counts)
    by_word = model.word_topic_counts_.toarray().T
    np.testing.assert_allclose(
        model.doc_topic_, (0.1 + model.doc_topic_counts_.toarray()) / (TOPICS * 0.1 + 80)
    )
    np.testing.assert_allclose(model.topic_word_, (0.01 + by_word) / (4 + by_word.sum(axis=1, keepdims=True)))


def test_trace_rises_to_just_under_the_likelihood_of_the_estimates(model, counts):
    fitted = counts.multiply(np.log(model.doc_topic_ @ model.topic_word_)).sum() / counts.sum()
    assert len(model.log_likelihood_) == 200
    assert model.log_likelihood_[0] + 0.5 < model.log_likelihood_[-1]
    assert fitted - 0.1 < model.log_likelihood_[-1] < fitted


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_one_seed_gives_one_model_also_side_by_side(counts, n_jobs, monkeypatch):
    monkeypatch.setattr(chain, "STEP", 2000)
    with ThreadPoolExecutor(4) as pool:
        *alike, other = pool.map(
            lambda s: GibbsLDA(sweeps=10, seed=s, n_jobs=n_jobs).fit(counts), [1, 1, 1, 2]
        )
    assert all(same_state(alike[0], model) for model in alike)
    assert not same_state(alike[0], other)
    assert_counts_add_up(other, counts)


@pytest.mark.parametrize("n_jobs", [2, 8])
def test_parallel_likelihood_is_within_one_percent_of_serial(counts, n_jobs):
    def reached(n_jobs):
        fits = [GibbsLDA(20, sweeps=50, seed=seed, n_jobs=n_jobs).fit(counts) for seed in range(3)]
        return np.mean([fit.log_likelihood_[-1] for fit in fits])

    assert reached(n_jobs) == pytest.approx(reached(1), rel=0.01)


def shuffled_with_repeats_and_zeros(matrix):
    """The same counts, as an entry a token in no order, and a stored zero in every row."""
    rng = np.random.default_rng(0)
    rows = [np.append(rng.permutation(np.repeat(row.indices, row.data)), 0) for row in matrix]
    data = np.concatenate([[1] * (len(row) - 1) + [0] for row in rows]).astype(np.int32)
    return sparse.csr_matrix((data, np.concatenate(rows), np.cumsum([0, *map(len, rows)])), matrix.shape)


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csc_array,
        sparse.coo_matrix,
        lambda matrix: matrix.astype(np.float32),
        lambda matrix: matrix.toarray().astype(np.uint8),
        lambda matrix: matrix.toarray().tolist(),
        shuffled_with_repeats_and_zeros,
    ],
)
def test_the_form_of_the_counts_does_not_matter(model, counts, convert):
    assert same_state(GibbsLDA(sweeps=2).fit(convert(counts)), GibbsLDA(sweeps=2).fit(counts))
    np.testing.assert_array_equal(model.transform(convert(counts[:9])), model.transform(counts[:9]))


def test_the_callers_matrix_is_left_alone(counts):
    messy = shuffled_with_repeats_and_zeros(counts)
    before = messy.copy()
    GibbsLDA(sweeps=1).fit(messy).transform(messy)
    np.testing.assert_array_equal(messy.indices, before.indices)
    np.testing.assert_array_equal(messy.data, before.data)


def test_a_row_gets_one_answer_in_any_batch_and_any_thread(model, counts, monkeypatch):
    together = model.transform(counts)
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(np.vstack(list(pool.map(model.transform, counts))), together)
    monkeypatch.setattr(inference, "STEP", 64)  # Many pieces, and words that must share a row of the table.
    np.testing.assert_array_equal(model.transform(counts[::-1])[::-1], together)


def test_transform_counts_is_transform_made_sparse(model, counts):
    rounded = model.transform_counts(counts)
    assert (rounded.format, rounded.dtype) == ("csr", np.float32)
    assert (rounded.sum(axis=1) == 80).all()
    assert np.abs(rounded.toarray() - (model.transform(counts) * (80 + TOPICS * 0.1) - 0.1)).max() <= 1
    assert rounded.nnz < 1.2 * model.doc_topic_counts_.nnz


def test_a_model_from_counts_transforms_alike(model, counts):
    rebuilt = GibbsLDA.from_counts(model.word_topic_counts_, alpha=0.1, beta=0.01, seed=1)
    np.testing.assert_array_equal(rebuilt.transform(counts), model.transform(counts))
    np.testing.assert_array_equal(rebuilt.topic_word_, model.topic_word_)
    with pytest.raises(ValueError, match="from_counts has no doc_topic_"):
        _ = rebuilt.doc_topic_


def test_a_large_vocabulary_needs_no_dense_table():
    word_topic = sparse.random(200_000, 500, density=0.002, format="csr", rng=0, data_rvs=np.ones)
    question = sparse.csr_matrix(([1, 2], ([0, 0], [5, 199_999])), shape=(1, 200_000))
    GibbsLDA.from_counts(word_topic).transform(question)  # Compiling takes memory too.
    tracemalloc.start()
    GibbsLDA.from_counts(word_topic).transform(question)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_empty_documents_and_unused_words_are_harmless(n_jobs):
    model = GibbsLDA(4, n_jobs=n_jobs).fit([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
    np.testing.assert_allclose(model.doc_topic_[[0, 2]], 0.25)
    np.testing.assert_allclose(model.transform([[0, 0, 0], [0, 9, 0]]), 0.25)
    np.testing.assert_array_equal(model.transform([[1, 9, 1]]), model.transform([[1, 0, 1]]))
    assert model.transform_counts([[0, 9, 0]]).nnz == 0
    assert model.transform(np.zeros((0, 3))).shape == model.transform_counts(np.zeros((0, 3))).shape == (0, 4)


@pytest.mark.parametrize("prior", [1e-9, 1e6])
@pytest.mark.parametrize("num_topics", [1, 17, 2000])
def test_extreme_settings_give_finite_answers(counts, num_topics, prior):
    model = GibbsLDA(num_topics, prior, prior, sweeps=3, seed=2**64 - 1).fit(counts[:20])
    assert_counts_add_up(model, counts[:20])
    assert np.isfinite(model.log_likelihood_).all()
    np.testing.assert_allclose(model.transform(counts[:3]).sum(axis=1), 1)


@pytest.mark.parametrize("length", [255, 256, 65_535, 65_536, 1_000_000])
def test_long_documents_and_frequent_words_do_not_overflow(length, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLES", 1)
    monkeypatch.setattr(inference, "BURN_IN", 1)
    counts = np.array([[length - 1, 1], [1, 1]])
    model = GibbsLDA(1, sweeps=1).fit(counts)  # One topic takes every token.
    assert_counts_add_up(model, counts)
    assert model.transform_counts(counts).toarray().tolist() == [[length], [2]]


def test_a_word_too_frequent_for_float32_is_counted_exactly():
    model = GibbsLDA(1, sweeps=1).fit([[2**24 + 100_001]])
    assert model.word_topic_counts_[0, 0] == 2**24 + 100_001
    assert model.log_likelihood_[0] == pytest.approx(0, abs=1e-5)  # The only word is certain.


def test_on_sweep_reports_in_the_calling_thread(counts):
    calls = []
    GibbsLDA(sweeps=3, n_jobs=2).fit(counts, lambda done: calls.append((done, threading.get_ident())))
    assert calls == [(done, threading.get_ident()) for done in (1, 2, 3)]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_keeps_the_last_model(counts, n_jobs):
    model = GibbsLDA(sweeps=2, n_jobs=n_jobs).fit(counts)
    before, threads = model.transform(counts[:5]), set(threading.enumerate())
    timer = threading.Timer(0.05, _thread.interrupt_main)
    model.sweeps = 100_000
    with pytest.raises(KeyboardInterrupt):
        model.fit(counts, lambda done: done == 1 and timer.start())
    timer.join()
    assert set(threading.enumerate()) <= threads
    np.testing.assert_array_equal(model.transform(counts[:5]), before)


def test_a_second_fit_replaces_the_estimates(counts):
    model = GibbsLDA(4, sweeps=1).fit(counts)
    assert (model.doc_topic_.shape, model.topic_word_.shape) == ((600, 4), (4, 400))
    model.fit(counts[:9, :300])
    assert (model.doc_topic_.shape, model.topic_word_.shape) == ((9, 4), (4, 300))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("num_topics", [0, 2.5, "20", True, 70_000]),
        ("alpha", [0, -1, float("nan"), float("inf"), "auto", [0.1]]),
        ("beta", [0, None]),
        ("sweeps", [0, -1]),
        ("seed", [-1, None]),
        ("n_jobs", [0, -1]),
    ],
)
def test_a_bad_setting_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{name} must be"):
            GibbsLDA(**{name: value})


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1, 2], "2-D matrix"),
        (["some text"], "CountVectorizer"),
        ([["some", "text"]], "CountVectorizer"),
        (None, "2-D matrix"),
        ([[1, -1]], "zero or more"),
        ([[0.5, 1]], "TF-IDF"),
        ([[np.nan, 1]], "whole numbers"),
        ([[np.inf, 1]], "more than"),
        ([[2**30, 2**30]], "more than"),
        (sparse.csr_matrix(([1], [7], [0, 1]), shape=(1, 2)), "damaged"),
    ],
)
def test_bad_counts_are_refused(model, bad, message):
    for use in (GibbsLDA().fit, GibbsLDA.from_counts, model.transform, model.transform_counts):
        with pytest.raises(ValueError, match=message):
            use(bad)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_a_corpus_without_words_is_refused(shape):
    with pytest.raises(ValueError, match="no words"):
        GibbsLDA().fit(np.zeros(shape))


def test_another_vocabulary_is_refused(model):
    with pytest.raises(ValueError, match=r"knows 400 words.*2 columns"):
        model.transform([[1, 1]])


def test_an_unfitted_model_says_so():
    model = GibbsLDA()
    assert not hasattr(model, "doc_topic_")
    for use in (lambda: model.transform([[1]]), lambda: model.topic_word_, lambda: model.log_likelihood_):
        with pytest.raises(ValueError, match="not fitted yet"):
            use()
