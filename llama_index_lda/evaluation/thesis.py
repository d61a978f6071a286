"""The experiment of Torres (2025), "Gibbs Sampling for LDA and Applications to RAG", with controls."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from tqdm import tqdm

from llama_index_lda.embedding import DEFAULT_EMBEDDER
from llama_index_lda.evaluation import thesis_plan as thesis
from llama_index_lda.evaluation.data import Dataset
from llama_index_lda.evaluation.metrics import token_f1
from llama_index_lda.evaluation.questions import Question
from llama_index_lda.evaluation.reading import CachedReader, Reading
from llama_index_lda.evaluation.report import Report
from llama_index_lda.evaluation.testbed import Testbed
from llama_index_lda.evaluation.thesis_arms import ThesisArms
from llama_index_lda.evaluation.thesis_data import chunk, draw
from llama_index_lda.evaluation.thesis_plan import Block, ThesisSettings
from llama_index_lda.evaluation.thesis_report import describe, draw_sweep
from llama_index_lda.reader import Answer, Reader


class _Trial(NamedTuple):
    block: Block
    arm: str
    position: int
    question: Question
    chunks: list[str]
    reading: Reading


def evaluate_thesis(
    squad: Dataset,
    dolly: Dataset,
    settings: ThesisSettings | None = None,
    reader: Reader | None = None,
    embedder: str = DEFAULT_EMBEDDER,
    cache: str | Path | None = None,
    show_progress: bool = False,
) -> Report:
    """Ask `squad`'s questions, each with its own paragraph, over chunks retrieved from `dolly`'s passages."""
    settings = settings or ThesisSettings()
    paragraphs = _own_paragraphs(squad)
    usable = [question for question in squad.questions if question.id in paragraphs]
    samples = {
        (sample, seed): draw(usable, seed, answerable=sample == thesis.ANSWERABLE)
        for sample, seed in product(thesis.SAMPLES, thesis.SEEDS)
    }
    blocks = {block: samples[block.sample, block.seed][: block.size] for block in thesis.plan(settings)}
    asked = {question.id: question for questions in blocks.values() for question in questions}
    chunks = chunk(dolly.passages, settings.chunk_characters)
    corpus = Dataset(dolly.name, chunks, list(asked.values())).cut_to(settings.max_chunks or len(chunks))
    bed = Testbed(corpus, embedder, cache, show_progress)
    arms = ThesisArms(bed, settings)
    cached = CachedReader(reader or Reader(), bed.cache)

    trials = [
        _trial(bed, arms, block, arm, position, question, paragraphs[question.id])
        for block, questions in tqdm(blocks.items(), "Searching", leave=False, disable=not show_progress)
        for arm in block.arms
        for position, question in enumerate(questions)
    ]
    # A reader that never abstains scores 0 on a question with no answer, so those need no reading.
    answers = cached.answers([t.reading if t.question.answers else Reading("", []) for t in trials])
    seconds = _time(trials, arms, cached)
    records = pd.DataFrame(map(_record, [arms] * len(trials), trials, answers, seconds, strict=True))
    about = asdict(settings) | {"squad": squad.name, "corpus": bed.settings, "reader": cached.settings}
    return Report(describe(records, settings, len(corpus.passages)), records, about, draw_sweep(records))


def _own_paragraphs(squad: Dataset) -> dict[str, str]:
    paragraphs = {
        question.id: passage.text
        for question in squad.questions
        if question.answers is not None and (passage := squad.own_passage(question))
    }
    if not any(question.answers and question.id in paragraphs for question in squad.questions):
        raise ValueError(
            f"{squad.name} has no question with an answer and a paragraph of its own, as SQuAD's have."
        )
    return paragraphs


def _trial(
    bed: Testbed, arms: ThesisArms, block: Block, arm: str, position: int, question: Question, paragraph: str
) -> _Trial:
    chunks = arms.chunks(arm, block.seed, block.cell, question.text)
    texts = [] if arm in (thesis.FILTERED_BLIND, thesis.PLAIN_BLIND) else [paragraph]
    texts += [bed.passages[chunk].text for chunk in chunks]
    reading = Reading(question.text, [" ".join(texts)] if block.concatenate else texts)
    return _Trial(block, arm, position, question, chunks, reading)


def _time(trials: Sequence[_Trial], arms: ThesisArms, reader: CachedReader) -> list[float]:
    # Question by question, so that a machine whose speed drifts treats the arms alike.
    timed = [row for row, trial in enumerate(trials) if trial.position < trial.block.timed]
    timed.sort(key=lambda row: trials[row].position)
    seconds = [math.nan] * len(trials)
    for row, reading in zip(timed, reader.seconds([trials[row].reading for row in timed]), strict=True):
        block, arm, _, question, *_ = trials[row]
        seconds[row] = reading + arms.search_seconds(arm, block.seed, block.cell, question.text)
    return seconds


def _record(arms: ThesisArms, trial: _Trial, answer: Answer, seconds: float) -> dict[str, Any]:
    block, question = trial.block, trial.question
    record = {
        "part": block.part,
        "sample": block.sample,
        "seed": block.seed,
        **block.cell._asdict(),
        "arm": trial.arm,
        "concatenated": block.concatenate,
        "question_id": question.id,
        "question": question.text,
        "expected": question.answers,
        "answer": answer.text if question.answers else None,
        "f1": 100 * token_f1(answer.text, question.answers) if question.answers else 0.0,
        "chunks": len(trial.chunks),
        "seconds": seconds,
    }
    if trial.arm == thesis.FILTERED:
        record["passed"] = arms.passed(block.seed, block.cell, question.text)
        record["fit_seconds"] = arms.fit_seconds(block.seed, block.cell) if block.timed else math.nan
    return record
