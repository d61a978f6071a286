"""The sampler's inner loops. They allocate nothing, so `_nrt=False` can spare them reference counting."""

import numpy as np

from llama_index_lda.jit import kernel
from llama_index_lda.lda.simd import (
    LANES,
    add,
    count_less,
    cumsum,
    lane,
    less,
    load,
    multiply,
    prefetch,
    splat,
    store,
)

PREFETCH_DISTANCE = 6


@kernel(_nrt=False, forceinline=True)
def next_uniforms(state: np.uint64) -> tuple[np.uint64, np.float32, np.float32]:
    """One step of SplitMix64: the new state, and two numbers in (0, 1)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    signed = np.int64(bits ^ (bits >> np.uint64(31)))
    scale = np.float32(2.0**-24)
    return state, np.float32(signed & 0xFFFFFF | 1) * scale, np.float32(signed >> 32 & 0xFFFFFF | 1) * scale


@kernel(_nrt=False, forceinline=True)
def draw(
    counts: np.ndarray,
    row: int,
    alpha: np.float32,
    phi: np.ndarray,
    sums: np.ndarray,
    u: np.float32,
    v: np.float32,
) -> tuple[int, np.float32]:
    """A topic k with probability ∝ (counts[row, k] + α) · phi[k], and the sum of those weights."""
    width = counts.shape[1]
    totals = splat(0)
    for k in range(0, width, LANES):
        totals = add(totals, multiply(add(load(counts, row * width + k), splat(alpha)), load(phi, k)))
        store(sums, k, totals)
    targets = multiply(totals, splat(v))
    steps = splat(0)
    for k in range(0, width - LANES, LANES):
        steps = add(steps, less(load(sums, k), targets))
    across = cumsum(totals)
    total = lane(across, LANES - 1)
    chosen = count_less(across, splat(u * total))
    return int(lane(steps, chosen)) * LANES + chosen, total


@kernel(_nrt=False)
def count_topics(docs: np.ndarray, topics: np.ndarray, doc_topic: np.ndarray, totals: np.ndarray) -> None:
    for token in range(len(docs)):
        doc_topic[docs[token], topics[token]] += 1
        totals[topics[token]] += 1


@kernel(_nrt=False)
def resample(
    word_starts: np.ndarray,
    docs: np.ndarray,
    topics: np.ndarray,
    doc_topic: np.ndarray,
    totals: np.ndarray,
    first_doc: int,
    end_doc: int,
    alpha: np.float32,
    beta: float,
    beta_sum: float,
    state: np.uint64,
    word: np.ndarray,
    scratch: np.ndarray,
) -> float:
    num_topics, width = len(totals), doc_topic.shape[1]
    phi, inverse, sums = scratch[0], scratch[1], scratch[2]
    for k in range(num_topics):
        inverse[k] = 1 / (totals[k] + beta_sum)
    log_sum, product = 0.0, 1.0
    for w in range(len(word_starts) - 1):
        start, end = word_starts[w], word_starts[w + 1]
        for k in range(0, width, LANES):
            store(phi, k, multiply(load(inverse, k), splat(beta)))
        for token in range(start, end):
            k = topics[token]
            word[k] += 1
            phi[k] = (word[k] + beta) * inverse[k]
        for token in range(start, end):
            doc = docs[token]
            if not first_doc <= doc < end_doc:
                continue
            ahead = docs[min(token + PREFETCH_DISTANCE, len(docs) - 1)] * width
            for k in range(0, width, 64 // doc_topic.itemsize):
                prefetch(doc_topic, ahead + k)
            k = topics[token]
            doc_topic[doc, k] -= 1
            word[k] -= 1
            totals[k] -= 1
            inverse[k] = 1 / (totals[k] + beta_sum)
            phi[k] = (word[k] + beta) * inverse[k]
            state, u, v = next_uniforms(state)
            k, total = draw(doc_topic, doc, alpha, phi, sums, u, v)
            k = min(k, num_topics - 1)
            topics[token] = k
            doc_topic[doc, k] += 1
            word[k] += 1
            totals[k] += 1
            inverse[k] = 1 / (totals[k] + beta_sum)
            phi[k] = (word[k] + beta) * inverse[k]
            product *= total
            if not 1e-200 < product < 1e200:
                log_sum, product = log_sum + np.log(product), 1.0
        for token in range(start, end):
            word[topics[token]] = 0
    return log_sum + np.log(product)


@kernel(_nrt=False)
def fold_in(
    doc_starts: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    word_starts: np.ndarray,
    word_topics: np.ndarray,
    word_counts: np.ndarray,
    inverse: np.ndarray,
    alpha: np.float32,
    beta: float,
    seed: np.uint64,
    burn_in: int,
    samples: int,
    topics: np.ndarray,
    scratch: np.ndarray,
    means: np.ndarray,
) -> None:
    num_topics, width = means.shape[1], scratch.shape[1]
    counts, sums, slots = scratch[0], scratch[1], len(scratch) - 2
    for doc in range(len(means)):
        start, end = doc_starts[doc], doc_starts[doc + 1]
        state = seed
        for entry in range(start, end):
            state = state * np.uint64(1000003) + np.uint64(words[entry])
        for k in range(width):
            counts[k] = 0
        for sweep in range(burn_in + samples):
            token = 0
            for entry in range(start, end):
                first, last = word_starts[words[entry]], word_starts[words[entry] + 1]
                if first == last:
                    continue
                phi = scratch[2 + min(entry - start, slots - 1)]
                if sweep == 0 or entry - start >= slots - 1:
                    for k in range(0, width, LANES):
                        store(phi, k, multiply(load(inverse, k), splat(beta)))
                    for i in range(first, last):
                        phi[word_topics[i]] += word_counts[i] * inverse[word_topics[i]]
                for _ in range(repeats[entry]):
                    if sweep > 0:
                        counts[topics[token]] -= 1
                    state, u, v = next_uniforms(state)
                    k = min(draw(scratch, 0, alpha, phi, sums, u, v)[0], num_topics - 1)
                    topics[token] = k
                    counts[k] += 1
                    if sweep >= burn_in:
                        means[doc, k] += 1 / samples
                    token += 1
