"""Questions, from rows shaped like those of SQuAD, NQ-Open, TriviaQA, BEIR or a user's own file."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from llama_index_lda.evaluation.rows import Row

_ANSWER_COLUMN = re.compile(r"answers?[ _]?\d*")


@dataclass(frozen=True)
class Question:
    """`answers` is None when unknown, and empty when there is none. `relevant` grades passages by id."""

    id: str
    text: str
    answers: tuple[str, ...] | None = None
    relevant: Mapping[str, int] = field(default_factory=dict)


def parse_questions(rows: Iterable[Row]) -> list[Question]:
    """Rows that repeat a question add answers to it."""
    questions: dict[str, Question] = {}
    for row in rows:
        text = question_text(row)
        answers = answers_of(row)
        known = questions.setdefault(text, Question(str(len(questions) + 1), text, ()))
        questions[text] = replace(known, answers=tuple(dict.fromkeys((*(known.answers or ()), *answers))))
    return list(questions.values())


def question_text(row: Row) -> str:
    text = row.text("question", "questions", "query", "text").strip()
    if not text:
        raise ValueError(f"{row.place} has an empty question.")
    return text


def answers_of(row: Row) -> tuple[str, ...]:
    values = [value for name, value in row.fields.items() if _ANSWER_COLUMN.fullmatch(name)]
    values = values or [row.get("answer", "answers")]
    if all(value is None or not str(value).strip() for value in values):
        raise ValueError(f"{row.place} has an empty answer. Fill it in, or write [] if there is no answer.")
    return tuple(dict.fromkeys(text for value in values for text in _texts(value, row.place) if text))


def _texts(value: Any, place: str) -> list[str]:
    match value:
        case None:
            return []
        case {"text": texts}:  # SQuAD
            return _texts(texts, place)
        case {"value": text, "aliases": aliases}:  # TriviaQA
            return [text, *aliases]
        case dict():
            raise ValueError(f"{place}: an answer must be text or a list of texts, not {str(value)[:60]}.")
        case list():
            return [text for item in value for text in _texts(item, place)]
        case str() if re.fullmatch(r"""\[(["'].*["'])?\]""", value.strip(), re.DOTALL):
            try:
                return _texts(json.loads(value), place)
            except json.JSONDecodeError as error:
                raise ValueError(f'{place}: write a list of answers as ["one", "another"].') from error
    return [str(value).strip()]
