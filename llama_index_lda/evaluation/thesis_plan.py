"""What the thesis published, and which cells and arms are run on which questions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product
from typing import NamedTuple


class Cell(NamedTuple):
    topics: int
    threshold: float
    k: int

    def __str__(self) -> str:
        return f"{self.topics}, {self.threshold}, {self.k}"


class Published(NamedTuple):
    """A row of the thesis's tables. The triples are in the order of `ARMS`."""

    sample: str
    seed: int
    cell: Cell
    f1: tuple[float, float, float]
    seconds: tuple[float, float, float]


ARMS = FILTERED, PLAIN, BASE = "LDA+RAG", "RAG", "Base QA"
AS_MANY = "RAG, cut to as many passages"
RANDOM = "RAG after a random filter"
FILTERED_BLIND = "LDA+RAG without the paragraph"
PLAIN_BLIND = "RAG without the paragraph"

SEEDS = (1, 47, 99)
SAMPLES = ANSWERABLE, ALL = "answerable", "all"
GRID = [Cell(*values) for values in product((10, 20, 30), (0.3, 0.5, 0.7), (10, 50, 100))]
PUBLISHED = [
    Published(ANSWERABLE, 1, Cell(20, 0.7, 10), (84.64, 81.19, 91.18), (0.0169, 0.0795, 0.0083)),
    Published(ANSWERABLE, 47, Cell(20, 0.5, 50), (87.39, 78.49, 92.16), (0.0557, 0.3453, 0.0080)),
    Published(ANSWERABLE, 99, Cell(30, 0.7, 100), (83.19, 69.52, 90.89), (0.1025, 0.6747, 0.0083)),
    Published(ALL, 1, Cell(20, 0.5, 50), (41.61, 35.37, 43.83), (0.056, 0.341, 0.0080)),
    Published(ALL, 47, Cell(30, 0.7, 10), (36.80, 30.84, 37.97), (0.017, 0.079, 0.0079)),
    Published(ALL, 99, Cell(30, 0.5, 50), (46.39, 41.99, 53.32), (0.054, 0.339, 0.0080)),
]
CONTROL_CELL = PUBLISHED[0].cell
# The figure changes one setting of this published cell at a time.
SWEEP_SEED, SWEEP_CENTRE = 99, Cell(30, 0.7, 10)


@dataclass(frozen=True)
class ThesisSettings:
    """The defaults are the experiment as published. Counts of questions are for each seed; 0 skips a part."""

    questions: int = 100
    control_questions: int = 100
    grid_questions: int = 100
    compared_questions: int = 10
    timed: int = 10
    concatenate: bool = True
    chunk_characters: int = 200
    max_chunks: int | None = None
    alpha: float = 0.1
    beta: float = 0.01
    sweeps: int = 200

    def __post_init__(self) -> None:
        may_be_zero = {"control_questions", "grid_questions", "compared_questions", "timed", "concatenate"}
        for name, value in asdict(self).items():
            if value is not None and (value < 0 or (value == 0 and name not in may_be_zero)):
                raise ValueError(f"{name} must be {'0 or more' if name in may_be_zero else 'above 0'}.")


QUICK = ThesisSettings(
    questions=2,
    control_questions=2,
    grid_questions=0,
    compared_questions=1,
    timed=1,
    concatenate=False,
    max_chunks=1500,
)


class Block(NamedTuple):
    """The first `size` questions of a sample, in one cell, for one part of the report."""

    part: str
    sample: str
    seed: int
    cell: Cell
    arms: tuple[str, ...]
    size: int
    concatenate: bool
    timed: int = 0


def plan(settings: ThesisSettings) -> Iterator[Block]:
    """The blocks, the most important first."""
    joined, timed, controls = settings.concatenate, settings.timed, settings.control_questions
    pair = (FILTERED, PLAIN)
    for row in PUBLISHED:
        yield Block("published", row.sample, row.seed, row.cell, ARMS, settings.questions, joined, timed)
    for seed in SEEDS:
        arms = (*ARMS, AS_MANY, RANDOM, FILTERED_BLIND, PLAIN_BLIND)
        yield Block("controls", ANSWERABLE, seed, CONTROL_CELL, arms, controls, joined)
    for cell in GRID:
        if sum(ours != centre for ours, centre in zip(cell, SWEEP_CENTRE, strict=True)) <= 1:
            yield Block("sweep", ANSWERABLE, SWEEP_SEED, cell, ARMS, controls, joined, timed)
    if controls > settings.grid_questions:
        for seed, cell in product(SEEDS, GRID):
            if cell.k == CONTROL_CELL.k:
                yield Block("short grid", ANSWERABLE, seed, cell, pair, controls, joined)
    for seed, concatenate in product(SEEDS, (False, True)):
        yield Block(
            "readings", ANSWERABLE, seed, CONTROL_CELL, pair, settings.compared_questions, concatenate
        )
    for sample, seed, cell in product(SAMPLES, SEEDS, GRID):
        yield Block("grid", sample, seed, cell, pair, settings.grid_questions, joined)
