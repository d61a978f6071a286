"""The thesis's data: dolly's contexts in chunks, and SQuAD questions drawn by seed."""

import random
import textwrap
from collections.abc import Sequence

from llama_index_lda.evaluation.data import Passage
from llama_index_lda.evaluation.questions import Question


def chunk(passages: Sequence[Passage], characters: int) -> list[Passage]:
    """Cut at white space, without overlap, and drop repeats."""
    pieces = (
        piece
        for passage in passages
        for piece in textwrap.wrap(" ".join(passage.text.split()), characters, break_on_hyphens=False)
    )
    return [Passage(f"chunk-{number}", piece) for number, piece in enumerate(dict.fromkeys(pieces))]


def draw(questions: Sequence[Question], seed: int, answerable: bool) -> list[Question]:
    """The questions in the seed's order. A sample is the first so many, so a larger one extends a smaller."""
    shuffled = random.Random(seed).sample(questions, len(questions))
    return [question for question in shuffled if question.answers or not answerable]
