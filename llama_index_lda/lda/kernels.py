"""The sampler's inner loops.

They allocate nothing, so `_nrt=False` can spare them reference counting. Rows over topics are padded to whole
vectors, and the padding gets no weight.
"""

import numpy as np
from numpy import float32, ndarray, uint64

from llama_index_lda.jit import kernel
from llama_index_lda.lda.simd import LANES, count_less, cumsum, lane, load, prefetch, splat, store, where_less

GROUP = 16  # Words whose tokens are resampled side by side.


@kernel(_nrt=False, forceinline=True)
def uniforms(seed: uint64, index: int) -> tuple[float32, float32, float32]:
    """Three numbers in (0, 1), of 21 bits each, from output `index` of the generator SplitMix64."""
    mixed = seed + uint64(index) * uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> uint64(27)) * uint64(0x94D049BB133111EB)
    bits, mask, scale = np.int64(mixed ^ mixed >> uint64(31)), 2**22 - 1, float32(2.0**-22)
    return (
        float32(bits & mask | 1) * scale,
        float32(bits >> 21 & mask | 1) * scale,
        float32(bits >> 42 & mask | 1) * scale,
    )


@kernel(_nrt=False, forceinline=True)
def invert(totals: ndarray, slack: int, beta_sum: float32, is_topic: ndarray, inverse: ndarray) -> None:
    """The most that 1 / (V·β + C(k)) can be while up to `slack` tokens leave topic k."""
    for k in range(0, len(inverse), LANES):
        least = load(totals, k) - splat(slack)
        least = where_less(least, splat(0), splat(0), least)
        store(inverse, k, load(is_topic, k) / (splat(beta_sum) + least))


@kernel(_nrt=False, forceinline=True)
def weigh(
    doc: ndarray, word: ndarray, inverse: ndarray, alpha: float32, beta: float32, sums: ndarray
) -> None:
    """The conditional (α + C(d,k)) · (β + C(k,v)) · inverse[k], as a running sum down each lane."""
    running = splat(0)
    for k in range(0, len(inverse), LANES):
        phi = (splat(beta) + load(word, k)) * load(inverse, k)
        running = running + (splat(alpha) + load(doc, k)) * phi
        store(sums, k, running)


@kernel(_nrt=False, forceinline=True)
def pick(sums: ndarray, u: float32, v: float32, num_topics: int) -> tuple[np.uint16, float32]:
    """A topic drawn by the weights in `sums`, and their total. `u` picks a lane, and `v` a topic in it."""
    last = len(sums) - LANES
    across = cumsum(load(sums, last))
    total = lane(across, LANES - 1)
    chosen = count_less(across, splat(u * total))
    targets, offsets = load(sums, last) * splat(v), splat(0)
    for k in range(0, last, LANES):
        offsets = where_less(load(sums, k), targets, offsets + splat(LANES), offsets)
    # Rounding can reach an empty lane when there are fewer topics than lanes.
    return np.uint16(min(int(lane(offsets, chosen)) + chosen, num_topics - 1)), total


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
def tally(rows: ndarray, topics: ndarray, change: int, table: ndarray) -> None:
    for token in range(len(rows)):
        table[rows[token], topics[token]] += change


@kernel(_nrt=False)
def resample(
    docs: ndarray, slots: ndarray, batch_sizes: ndarray, cell_starts: ndarray, topics: ndarray,
    first_group: int, block: int, blocks: int,
    doc_topic: ndarray, totals: ndarray, num_topics: int, alpha: float32, beta: float32, beta_sum: float32,
    seed: uint64, is_topic: ndarray, word_topic: ndarray, scratch: ndarray, draws: ndarray,
) -> float:  # fmt: skip
    """Resample the tokens that every `blocks`-th group of a `Stripe` has in one block of documents.

    Each draw of a Gibbs sampler waits for the last, which leaves the CPU idle. But the tokens of a batch affect
    each other only through C(k), so all are proposed at once under a bound on its factor. Each in turn is then
    accepted with probability true weight / bound, or else drawn afresh: exactly the conditional either way.

    Returns the sum of the logs of the conditionals' totals.
    """
    bound, exact, width = scratch[GROUP], scratch[GROUP + 1], len(totals)
    us, vs, ws = draws[:GROUP], draws[GROUP:], draws[2 * GROUP :]
    proposals, proposal_totals = draws[3 * GROUP :], draws[4 * GROUP :]
    log_sum, product = 0.0, 1.0
    for cell in range(first_group * blocks, len(cell_starts) - 1, blocks * blocks):
        group = slice(cell_starts[cell], cell_starts[cell + blocks])
        tally(slots[group], topics[group], 1, word_topic)
        end = cell_starts[cell + block]
        while end < cell_starts[cell + block + 1]:
            start, end = end, end + batch_sizes[end]
            doc, word, topic = docs[start:end], slots[start:end], topics[start:end]
            for i in range(len(doc)):
                doc_topic[doc[i], topic[i]] -= 1
                word_topic[word[i], topic[i]] -= 1
            invert(totals, len(doc), beta_sum, is_topic, bound)
            for i in range(GROUP):
                us[i], vs[i], ws[i] = uniforms(seed, start + i)
            for i in range(len(doc)):
                upcoming = docs[uint64(min(start + i + GROUP, len(docs) - 1))]
                for k in range(0, width, 2 * LANES):
                    prefetch(doc_topic, upcoming * width + k)
                weigh(doc_topic[doc[i]], word_topic[word[i]], bound, alpha, beta, scratch[i])
            for i in range(len(doc)):
                proposals[i], proposal_totals[i] = pick(scratch[i], us[i], vs[i], num_topics)
            for i in range(len(doc)):
                totals[topic[i]] -= 1
                new = np.uint16(proposals[i])
                excess = bound[new] * (beta_sum + float32(totals[new]))
                total = proposal_totals[i] / excess
                if ws[i] * excess > 1:
                    invert(totals, 0, beta_sum, is_topic, exact)
                    weigh(doc_topic[doc[i]], word_topic[word[i]], exact, alpha, beta, scratch[i])
                    u, v, _ = uniforms(~seed, start + i)
                    new, total = pick(scratch[i], u, v, num_topics)
                topic[i] = new
                totals[new] += 1
                doc_topic[doc[i], new] += 1
                word_topic[word[i], new] += 1
                product *= total
                if not 1e-200 < product < 1e200:
                    log_sum, product = log_sum + np.log(product), 1.0
        tally(slots[group], topics[group], -1, word_topic)
    return log_sum + np.log(product)


@kernel(_nrt=False)
def fold_in(
    doc_starts: ndarray, words: ndarray, repeats: ndarray,
    word_starts: ndarray, word_topics: ndarray, word_counts: ndarray, inverse: ndarray,
    alpha: float32, beta: float32, seed: uint64, burn_in: int, samples: int,
    topics: ndarray, tables: ndarray, scratch: ndarray, means: ndarray,
) -> None:  # fmt: skip
    """Sample each document's topics with φ fixed, and add their expected counts to `means`.

    Documents and the model's words come as CSR arrays. Row 0 of `tables` holds the document's counts; the others
    hold its words' counts, and the words of a long document take turns in the last.
    """
    counts, sums, expected, shared = tables[0], scratch[0], scratch[1], len(tables) - 1
    for doc in range(len(means)):
        start, end = doc_starts[doc], doc_starts[doc + 1]
        stream, length = seed, 0
        for entry in range(start, end):
            if word_starts[words[entry]] < word_starts[words[entry] + 1]:
                stream = stream * uint64(1000003) + uint64(words[entry])
                length += repeats[entry]
        for k in range(len(counts)):
            counts[k] = 0
        for sweep in range(burn_in + samples):
            token = length
            for entry in range(start, end):
                first, last = word_starts[words[entry]], word_starts[words[entry] + 1]
                row = min(entry - start + 1, shared)
                word = tables[row]
                if sweep == 0 or row == shared:
                    for k in range(len(word)):
                        word[k] = 0
                    for i in range(first, last):
                        word[word_topics[i]] = word_counts[i]
                for _ in range(repeats[entry] if first < last else 0):
                    token -= 1
                    if sweep > 0:
                        counts[topics[token]] -= 1
                    weigh(counts, word, inverse, alpha, beta, sums)
                    u, v, _w = uniforms(stream, sweep * length + token)
                    new, total = pick(sums, u, v, means.shape[1])
                    topics[token] = new
                    counts[new] += 1
                    if sweep < burn_in:
                        continue
                    # Averaging the conditionals is far less noisy than averaging the draws.
                    above, share = splat(0), splat(float32(1) / (total * float32(samples)))
                    for k in range(0, len(sums), LANES):
                        store(expected, k, load(expected, k) + (load(sums, k) - above) * share)
                        above = load(sums, k)
                    if token % 4096 == 0:  # Before float32 starts to drop small terms.
                        for k in range(means.shape[1]):
                            means[doc, k] += expected[k]
                            expected[k] = 0
