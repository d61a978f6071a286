"""The inner loop of inference. It follows the conventions of `kernels`."""

from numpy import float32, ndarray, uint64

from llama_index_lda.jit import kernel
from llama_index_lda.lda.draws import DOC, TOPIC, TOTAL, WORD, U, V, draw_four, uniforms
from llama_index_lda.lda.simd import LANES, load, splat, store


@kernel(_nrt=False, forceinline=True)
def add_conditional(sums: ndarray, start: int, width: int, total: float32, expected: ndarray) -> None:
    """Averaging the conditionals is far less noisy than averaging the draws."""
    above, share = splat(0), splat(float32(1) / total)
    for k in range(start, start + width, LANES):
        here = load(sums, k)
        store(expected, k, load(expected, k) + (here - above) * share)
        above = here


@kernel(_nrt=False)
def fold_in(
    order: ndarray, doc_starts: ndarray, words: ndarray, repeats: ndarray,
    word_starts: ndarray, word_topics: ndarray, word_counts: ndarray, inverse: ndarray,
    alpha: float32, beta: float32, seed: uint64, burn_in: int, samples: int,
    entries: ndarray, topics: ndarray, lengths: ndarray, streams: ndarray, table: ndarray,
    doc_topic: ndarray, scratch: ndarray, ints: ndarray, floats: ndarray, means: ndarray,
) -> None:  # fmt: skip
    """Sample each document's topics with φ fixed, and put their expected counts in `means`.

    Documents and the model's words come as CSR arrays. Four documents at a time, taken in `order`, run side
    by side without affecting each other. Each has every fourth row of `table` for its words' counts.
    """
    width, num_topics = len(inverse), means.shape[1]
    sums, expected, last_row = scratch[: 4 * width], scratch[4 * width :], len(table) // (4 * width) - 1
    for first in range(0, len(order), 4):
        docs, longest = order[first : first + 4], 0
        for i in range(len(docs)):
            stream, length = seed, 0
            for entry in range(doc_starts[docs[i]], doc_starts[docs[i] + 1]):
                if word_starts[words[entry]] < word_starts[words[entry] + 1]:
                    stream = stream * uint64(1000003) + uint64(words[entry])
                    for _ in range(repeats[entry]):
                        entries[i, length] = entry - doc_starts[docs[i]]
                        length += 1
            streams[i], lengths[i], ints[DOC + i], longest = stream, length, i * width, max(longest, length)
        for k in range(len(doc_topic)):
            doc_topic[k] = 0
        for sweep in range(burn_in + samples):
            for token in range(longest):
                for i in range(len(docs)):
                    if token >= lengths[i]:
                        continue
                    entry = entries[i, token]
                    row = ints[WORD + i] = (4 * min(entry, last_row) + i) * width
                    if (sweep == 0 or entry >= last_row) and (token == 0 or entry != entries[i, token - 1]):
                        word = words[doc_starts[docs[i]] + entry]
                        for k in range(0, width, LANES):
                            store(table, row + k, splat(0))
                        for cell in range(uint64(word_starts[word]), uint64(word_starts[word + 1])):
                            table[uint64(row + word_topics[cell])] = word_counts[cell]
                    if sweep > 0:
                        doc_topic[uint64(i * width + topics[i, token])] -= 1
                    floats[U + i], floats[V + i], _w = uniforms(streams[i], sweep * lengths[i] + token)
                draw_four(doc_topic, table, inverse, alpha, beta, num_topics, ints, floats, 0, sums)
                for i in range(len(docs)):
                    if token >= lengths[i]:
                        continue
                    topics[i, token] = ints[TOPIC + i]
                    doc_topic[uint64(i * width + ints[TOPIC + i])] += 1
                    if sweep < burn_in:
                        continue
                    add_conditional(sums, i * width, width, floats[TOTAL + i], expected)
                    if token == lengths[i] - 1 or token % 1024 == 1023:  # Before float32 drops small terms.
                        mean, recent = means[docs[i]], expected[i * width :]
                        for k in range(num_topics):
                            mean[k] += recent[k]
                            recent[k] = 0
        for i in range(len(docs)):
            mean, total = means[docs[i]], 0.0
            for k in range(num_topics):
                total += mean[k]
            for k in range(num_topics if total else 0):
                mean[k] *= lengths[i] / total
