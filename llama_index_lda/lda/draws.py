"""Drawing topics from the conditional, for fitting and for inference alike."""

import numpy as np
from numpy import float32, ndarray, uint64

from llama_index_lda.jit import kernel
from llama_index_lda.lda.simd import LANES, Vector, count_less, cumsum, if_less, lane, load, splat, store

GROUP = 16  # Words whose tokens are resampled side by side.

# Draws are described by two flat arrays, with these sections. Constant offsets save registers.
_SECTION = GROUP + 4  # A batch, and room to draw one of its tokens again.
DOC, WORD, TOPIC = range(0, 3 * _SECTION, _SECTION)
U, V, W, TOTAL = range(0, 4 * _SECTION, _SECTION)


def blank_draws() -> tuple[ndarray, ndarray]:
    """`ints` and `floats` for `draw_four`."""
    return np.zeros(TOPIC + _SECTION, np.int64), np.zeros(TOTAL + _SECTION, np.float32)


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
def conditional(in_doc: Vector, in_word: Vector, inverse: Vector, alpha: float32, beta: float32) -> Vector:
    """(α + C(d,k)) · (β + C(k,v)) / (V·β + C(k)), multiplied out so that four tokens share one product."""
    return (splat(alpha) + in_doc) * (in_word * inverse + splat(beta) * inverse)


@kernel(_nrt=False, forceinline=True)
def pick_lane(lane_sums: Vector, floats: ndarray, i: int) -> tuple[int, float32]:
    """The lane that draw i's U picks, and the point in that lane's sum that its V picks."""
    across = cumsum(lane_sums)
    total = floats[uint64(TOTAL + i)] = lane(across, LANES - 1)
    chosen = count_less(across, splat(floats[uint64(U + i)] * total))
    return chosen, floats[uint64(V + i)] * lane(lane_sums, chosen)


@kernel(_nrt=False, forceinline=True)
def narrow(sums: ndarray, topic: int, point: float32, step: int) -> int:
    """One step of a binary search for `point` down a lane of running sums."""
    return if_less(sums[uint64(topic + step - LANES)], point, topic + step, topic)


@kernel(_nrt=False, forceinline=True)
def draw_four(
    docs: ndarray, words: ndarray, inverse: ndarray, alpha: float32, beta: float32, num_topics: int,
    ints: ndarray, floats: ndarray, first: int, sums: ndarray,
) -> None:  # fmt: skip
    """Make draws `first` to `first + 3`. One draw is a long chain of waits; four side by side fill the CPU.

    Each reads the rows at offsets DOC and WORD and the uniform numbers U and V. It writes its TOPIC, the
    TOTAL of its weights, and their running sum down each lane as a row of `sums`. A spare draw is harmless.
    """
    width = len(inverse)
    sums0, sums1, sums2, sums3 = sums, sums[width:], sums[2 * width :], sums[3 * width :]
    doc, word, topic = ints[DOC + first :], ints[WORD + first :], ints[TOPIC + first :]
    d0, d1, d2, d3, w0, w1, w2, w3 = doc[0], doc[1], doc[2], doc[3], word[0], word[1], word[2], word[3]
    s0 = s1 = s2 = s3 = splat(0)
    for k in range(0, width, LANES):
        factor = load(inverse, k)
        s0 = s0 + conditional(load(docs, d0 + k), load(words, w0 + k), factor, alpha, beta)
        s1 = s1 + conditional(load(docs, d1 + k), load(words, w1 + k), factor, alpha, beta)
        s2 = s2 + conditional(load(docs, d2 + k), load(words, w2 + k), factor, alpha, beta)
        s3 = s3 + conditional(load(docs, d3 + k), load(words, w3 + k), factor, alpha, beta)
        store(sums0, k, s0)
        store(sums1, k, s1)
        store(sums2, k, s2)
        store(sums3, k, s3)
    (t0, p0), (t1, p1) = pick_lane(s0, floats, first), pick_lane(s1, floats, first + 1)
    (t2, p2), (t3, p3) = pick_lane(s2, floats, first + 2), pick_lane(s3, floats, first + 3)
    left = width // LANES
    while left > 1:
        step = left // 2 * LANES
        t0, t1 = narrow(sums0, t0, p0, step), narrow(sums1, t1, p1, step)
        t2, t3 = narrow(sums2, t2, p2, step), narrow(sums3, t3, p3, step)
        left -= left // 2
    last = num_topics - 1  # Rounding can reach an empty lane when there are fewer topics than lanes.
    topic[0], topic[1], topic[2], topic[3] = min(t0, last), min(t1, last), min(t2, last), min(t3, last)
