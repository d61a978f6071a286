"""Extractive question answering: the span of a passage that best answers a question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from llama_index_lda.extras import needs_extra
from llama_index_lda.precision import resolve_precision

DEFAULT_READER = "deepset/roberta-base-squad2"

# In tokens. The first four are the usual settings for models trained on SQuAD.
WINDOW = 384
OVERLAP = 128
LONGEST_QUESTION = 64
LONGEST_ANSWER = 30
BATCH = 1536


@dataclass(frozen=True)
class Answer:
    """`text` is `passages[passage][start:end]`, and is empty when the reader abstains.

    `score` is the span's logits less those of "no answer". It can be compared between passages,
    and is negative where the model would rather abstain.
    """

    text: str
    score: float
    passage: int
    start: int
    end: int


NO_ANSWER = Answer("", -np.inf, 0, 0, 0)


def best_answer(answers: Sequence[Answer], abstain: bool = False) -> Answer:
    """The best of one answer a passage; the earliest wins a tie."""
    if not answers:
        return NO_ANSWER
    position = max(range(len(answers)), key=lambda i: answers[i].score)
    best = replace(answers[position], passage=position)
    return replace(best, text="", start=0, end=0) if abstain and best.score < 0 else best


class Reader:
    """A transformers question-answering model, by hub name or folder, run on the CPU.

    `precision="auto"` is bfloat16 where the processor has instructions for it, and float32 elsewhere.
    """

    def __init__(self, model: str = DEFAULT_READER, precision: str = "auto") -> None:
        self.model = model
        self.precision = resolve_precision(precision)
        with needs_extra("ask"):
            from transformers import AutoModelForQuestionAnswering, AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(model)
        self._network = AutoModelForQuestionAnswering.from_pretrained(model, dtype=self.precision)

    def answer(self, question: str, passages: Sequence[str], abstain: bool = False) -> Answer:
        """The best span in any of the passages, each read alone."""
        if isinstance(passages, str) or not passages:
            raise ValueError("passages must be a list of one or more texts.")
        return best_answer(self.read([(question, passage) for passage in passages]), abstain)

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Answer]:
        """The best span for each (question, passage). A long passage is read in overlapping windows."""
        if not pairs:
            return []
        windows = self._tokenizer(
            [self._shorten(question) for question, _ in pairs],
            [passage for _, passage in pairs],
            truncation="only_second",
            max_length=WINDOW,
            stride=OVERLAP,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        answers = [NO_ANSWER] * len(pairs)
        for window, logits in self._logits(windows):
            pair = windows["overflow_to_sample_mapping"][window]
            offsets = windows["offset_mapping"][window]
            answer = _best_span(pairs[pair][1], logits, offsets, windows.sequence_ids(window))
            if answer.score > answers[pair].score:
                answers[pair] = answer
        return answers

    def _shorten(self, question: str) -> str:
        question = question.strip()
        tokens = self._tokenizer(
            question, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        return question[: tokens[LONGEST_QUESTION][0]] if len(tokens) > LONGEST_QUESTION else question

    def _logits(self, windows: Any) -> Iterator[tuple[int, np.ndarray]]:
        """Each window's number, with its start and end logits as two rows."""
        import torch

        names = [name for name in self._tokenizer.model_input_names if name in windows]
        for batch in _batches_by_length([len(ids) for ids in windows["input_ids"]]):
            unpadded = {name: [windows[name][window] for window in batch] for name in names}
            with torch.inference_mode():
                output = self._network(**self._tokenizer.pad(unpadded, return_tensors="pt"))
            logits = torch.stack([output.start_logits, output.end_logits], dim=1)
            yield from zip(batch, logits.float().numpy(), strict=True)


def _batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Groups of positions whose lengths are within a tenth of each other, so that little is padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[position]
        if batch and (length * (len(batch) + 1) > BATCH or length > 1.1 * lengths[batch[0]]):
            yield batch
            batch = []
        batch.append(position)
    yield batch


def _best_span(
    passage: str, logits: np.ndarray, offsets: Sequence[tuple[int, int]], sequence_ids: Sequence[int | None]
) -> Answer:
    # White space has tokens of its own, and an answer neither starts nor ends on one.
    tokens = np.flatnonzero(
        [part == 1 and bool(passage[a:b].strip()) for part, (a, b) in zip(sequence_ids, offsets, strict=True)]
    )
    if not len(tokens):
        return NO_ANSWER
    scores = np.add.outer(logits[0, tokens], logits[1, tokens])
    extent = tokens[None, :] - tokens[:, None]
    scores[(extent < 0) | (extent >= LONGEST_ANSWER)] = -np.inf
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    start, end = offsets[int(tokens[first])][0], offsets[int(tokens[last])][1]
    return Answer(passage[start:end], float(scores[first, last] - logits[:, 0].sum()), 0, start, end)
