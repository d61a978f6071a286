"""The hot loops of a query. They write into arrays that the caller made, which keeps compiling short."""

import math
from typing import Any

from numpy.typing import NDArray

from llama_index_lda.jit import kernel
from llama_index_lda.lda.simd import prefetch

Array = NDArray[Any]

WINDOW, WINDOW_WEIGHT = 6, 0.75
OPENING, OPENING_WEIGHT = 4, 0.2  # A title comes first.


@kernel()
def add_postings(starts: Array, rows: Array, levels: Array, keys: Array, gains: Array, scores: Array) -> None:
    """Each row listed under `keys[i]` gains `gains[i, its level]`."""
    for i in range(len(keys)):
        gain = gains[i]
        listed = rows[starts[keys[i]] : starts[keys[i] + 1]]
        level = levels[starts[keys[i]] : starts[keys[i] + 1]]
        for j in range(len(listed)):
            scores[listed[j] & 0x7FFFFFFF] += gain[level[j]]  # The mask spares a test for negative indices.


@kernel()
def spread_words(starts: Array, topics: Array, counts: Array, words: Array, table: Array) -> None:
    """Add the topic counts of `words[i]` to column i of `table`."""
    for i in range(len(words)):
        if words[i] < len(starts) - 1:
            for j in range(starts[words[i]], starts[words[i] + 1]):
                table[topics[j], i] += counts[j]


@kernel(fastmath=True)
def weigh_evidence(
    rows: Array,
    word_starts: Array,
    words: Array,
    topic_starts: Array,
    topics: Array,
    topic_counts: Array,
    asked: Array,
    slots: Array,
    frequency: Array,
    idf: Array,
    phi: Array,
    topic_prior: Array,
    topic_share: Array,
    prior_mass: float,
    smoothing: float,
    scratch: Array,
    evidence: Array,
    coverage: Array,
) -> None:
    """Σ log p(w|d) / p(w|corpus) over the `asked` words, plus their IDF in d's best window and opening.

    `coverage` gains the IDF of those that d has anywhere.
    `slots` is an empty hash table, -1 throughout, and `scratch` has a column for each asked word.
    """
    mask = len(slots) - 1
    for slot in range(len(asked)):
        place = asked[slot] & mask
        while slots[place] >= 0:
            place = (place + 1) & mask
        slots[place] = slot
    found, last_seen, from_topics = scratch[0], scratch[1], scratch[2]
    for i in range(len(rows)):
        # Rows lie far apart, so most of the time would go in waiting for memory.
        far, near = rows[min(i + 8, len(rows) - 1)], rows[min(i + 4, len(rows) - 1)]
        prefetch(word_starts, far)
        prefetch(topic_starts, far)
        for ahead in range(0, 64, 16):
            prefetch(words, word_starts[near] + ahead)
            prefetch(topics, topic_starts[near] + ahead)
            prefetch(topic_counts, topic_starts[near] + ahead)
        row = rows[i]
        for slot in range(len(asked)):
            found[slot], last_seen[slot], from_topics[slot] = 0, -WINDOW, topic_prior[slot]
        text = words[word_starts[row] : word_starts[row + 1]]
        best_window, opening = 0.0, 0.0
        for position in range(len(text)):
            place = text[position] & mask
            while slots[place] >= 0 and asked[slots[place]] != text[position]:
                place = (place + 1) & mask
            if slots[place] >= 0:
                if position < OPENING and not found[slots[place]]:
                    opening += idf[slots[place]]
                found[slots[place]] += 1
                last_seen[slots[place]] = position
                held = 0.0
                for slot in range(len(asked)):
                    held += idf[slot] * (position - last_seen[slot] < WINDOW)
                best_window = held if held > best_window else best_window
        mass = prior_mass
        for j in range(topic_starts[row], topic_starts[row + 1]):
            mass += topic_counts[j]
            for slot in range(len(asked)):
                from_topics[slot] += topic_counts[j] * phi[topics[j], slot]
        total = WINDOW_WEIGHT * best_window + OPENING_WEIGHT * opening
        for slot in range(len(asked)):
            own = (found[slot] + smoothing * frequency[slot]) / (len(text) + smoothing)
            mixed = own + topic_share[slot] * (from_topics[slot] / mass - own)
            total += math.log(mixed / frequency[slot])
            coverage[i] += idf[slot] * (found[slot] > 0)
        evidence[i] = total


@kernel(fastmath=True)
def topical_cosines(
    rows: Array, leader: int, starts: Array, topics: Array, counts: Array, spread_out: Array, cosines: Array
) -> None:
    """The cosine of each row's topic counts with those of `rows[leader]`. `spread_out` starts as zeros."""
    leader_square = 1e-12
    for j in range(starts[rows[leader]], starts[rows[leader] + 1]):
        spread_out[topics[j]] = counts[j]
        leader_square += counts[j] * counts[j]
    for i in range(len(rows)):
        product, square = 0.0, 1e-12
        for j in range(starts[rows[i]], starts[rows[i] + 1]):
            product += spread_out[topics[j]] * counts[j]
            square += counts[j] * counts[j]
        cosines[i] = product / math.sqrt(square * leader_square)
