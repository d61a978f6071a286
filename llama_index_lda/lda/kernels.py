"""The inner loops of fitting.

They allocate nothing, so `_nrt=False` can spare them reference counting. A table over topics is flat, and a
row of it is known by its offset. Rows are padded to whole vectors, and the padding gets no weight. Indices
are unsigned where speed matters, which spares numba's test for negative ones.
"""

import numpy as np
from numpy import float32, ndarray, uint64

from llama_index_lda.jit import kernel
from llama_index_lda.lda.draws import DOC, GROUP, TOPIC, TOTAL, WORD, U, V, W, draw_four, uniforms
from llama_index_lda.lda.simd import LANES, load, prefetch, splat, store


@kernel(_nrt=False, forceinline=True)
def invert(totals: ndarray, beta_sum: float32, is_topic: ndarray, inverse: ndarray) -> None:
    """1 / (V·β + C(k))."""
    for k in range(0, len(inverse), LANES):
        store(inverse, k, load(is_topic, k) / (splat(beta_sum) + load(totals, k)))


@kernel(_nrt=False)
def interleave(
    word_starts: ndarray, docs_by_word: ndarray, block_ends: ndarray, cursors: ndarray,
    docs: ndarray, slots: ndarray, batch_sizes: ndarray, cell_starts: ndarray,
) -> None:  # fmt: skip
    """Fill the last four arrays, which `Stripe` describes."""
    token = 0
    for cell in range(len(cell_starts) - 1):
        first, block = cell // len(block_ends) * GROUP, cell % len(block_ends)
        if block == 0:
            for slot in range(GROUP):
                cursors[slot] = word_starts[first + slot]
        batch = -1
        while token > batch:
            batch = token
            for slot in range(GROUP):
                if cursors[slot] < word_starts[first + slot + 1]:
                    doc = docs_by_word[cursors[slot]]
                    fits = doc < block_ends[block]
                    for other in range(batch, token):
                        fits &= docs[uint64(other)] != doc
                    if fits:
                        docs[token], slots[token] = doc, slot
                        cursors[slot] += 1
                        token += 1
                        batch_sizes[batch] += 1
        cell_starts[cell + 1] = token


@kernel(_nrt=False)
def tally(rows: ndarray, topics: ndarray, table: ndarray) -> None:
    for token in range(len(rows)):
        table[rows[token], topics[token]] += 1


@kernel(_nrt=False)
def resample(
    docs: ndarray, slots: ndarray, batch_sizes: ndarray, cell_starts: ndarray, topics: ndarray,
    first_group: int, block: int, blocks: int,
    doc_topic: ndarray, totals: ndarray, num_topics: int, alpha: float32, beta: float32, beta_sum: float32,
    seed: uint64, is_topic: ndarray, word_topic: ndarray, scratch: ndarray, ints: ndarray, floats: ndarray,
) -> float:  # fmt: skip
    """Resample the tokens that every `blocks`-th group of a `Stripe` has in one block of documents.

    Each draw of a Gibbs sampler waits for the last, which leaves the CPU idle. But the tokens of a batch
    affect each other only through C(k), so all are proposed at once under a bound on its factor. Each in turn
    is then accepted with probability true weight / bound, or else drawn afresh: exactly the conditional.

    Returns the sum of the logs of the conditionals' totals.
    """
    width, one = len(totals), word_topic.dtype.type(1)
    bound, exact, sums = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    invert(totals, beta_sum, is_topic, bound)
    log_sum, product = 0.0, 1.0
    for cell in range(first_group * blocks, len(cell_starts) - 1, blocks * blocks):
        group = range(uint64(cell_starts[cell]), uint64(cell_starts[cell + blocks]))
        for member in group:
            word_topic[uint64(slots[member] * width + topics[member])] += one
        end = cell_starts[cell + block]
        while end < cell_starts[cell + block + 1]:
            start, size = end, np.int64(batch_sizes[end])
            end += size
            for i in range(size):
                token = uint64(start + i)
                doc, word, old = docs[token] * width, slots[token] * width, topics[token]
                ints[DOC + i], ints[WORD + i] = doc, word
                doc_topic[uint64(doc + old)] -= 1
                word_topic[uint64(word + old)] -= one
                # Holds even if the whole batch leaves this topic. The other topics can only grow.
                bound[old] = float32(1) / (beta_sum + float32(max(totals[old] - size, 0)))
            for i in range(GROUP):
                floats[U + i], floats[V + i], floats[W + i] = uniforms(seed, start + i)
            for four in range((size + 3) // 4):
                for i in range(4 * four, 4 * four + 4):
                    upcoming = docs[uint64(min(end + i, len(docs) - 1))] * width
                    for k in range(0, width, 2 * LANES):
                        prefetch(doc_topic, upcoming + k)
                draw_four(doc_topic, word_topic, bound, alpha, beta, num_topics, ints, floats, 4 * four, sums)
            for i in range(size):
                token = uint64(start + i)
                totals[topics[token]] -= 1
                new = uint64(ints[TOPIC + i])
                excess = bound[new] * (beta_sum + float32(totals[new]))
                total = floats[TOTAL + i] / excess
                if floats[W + i] * excess > 1:
                    invert(totals, beta_sum, is_topic, exact)
                    ints[DOC + GROUP], ints[WORD + GROUP] = ints[DOC + i], ints[WORD + i]
                    floats[U + GROUP], floats[V + GROUP], _ = uniforms(~seed, start + i)
                    draw_four(
                        doc_topic, word_topic, exact, alpha, beta, num_topics, ints, floats, GROUP, sums
                    )
                    new, total = uint64(ints[TOPIC + GROUP]), floats[TOTAL + GROUP]
                topics[token] = new
                totals[new] += 1
                doc_topic[uint64(ints[DOC + i]) + new] += 1
                word_topic[uint64(ints[WORD + i]) + new] += one
                product *= total
                if not 1e-200 < product < 1e200:
                    log_sum, product = log_sum + np.log(product), 1.0
        for member in group:
            word_topic[uint64(slots[member] * width + topics[member])] = 0
    return log_sum + np.log(product)
