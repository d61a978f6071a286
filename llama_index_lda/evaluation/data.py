"""Data sets: passages, and questions with their answers or their relevant passages."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from llama_index_lda.documents import find_files, read_files, source_of
from llama_index_lda.evaluation.questions import Question, answers_of, parse_questions, question_text
from llama_index_lda.evaluation.rows import Row, hub_rows, read_rows

Source = str | Path
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Passage:
    id: str
    text: str
    source: str = ""


@dataclass(frozen=True)
class ReadyVectors:
    """An .npy file, and the texts of its rows. Which model made it is checked before use."""

    path: Path
    texts: list[str]
    are_questions: bool


@dataclass(frozen=True, repr=False)
class Dataset:
    """`skipped` names the documents that could not be read, with the reason."""

    name: str
    passages: list[Passage]
    questions: list[Question]
    ready_vectors: list[ReadyVectors] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind, items in (("passage", self.passages), ("question", self.questions)):
            seen: set[str] = set()
            for item in items:
                if item.id in seen:
                    raise ValueError(f"{self.name} has two {kind}s with the id {item.id!r}. Rename one.")
                seen.add(item.id)

    @cached_property
    def by_id(self) -> dict[str, Passage]:
        return {passage.id: passage for passage in self.passages}

    def own_passage(self, question: Question) -> Passage | None:
        """The question's most relevant passage."""
        best = max(
            filter(self.by_id.__contains__, question.relevant),
            key=question.relevant.__getitem__,
            default=None,
        )
        return None if best is None else self.by_id[best]

    def cut_to(self, size: int) -> Dataset:
        """The same questions over `size` passages: the relevant ones first, then others at random."""
        relevant = {passage for question in self.questions for passage in question.relevant}
        shuffled = random.Random(0).sample(list(self.by_id), len(self.by_id))
        kept = set(sorted(shuffled, key=lambda passage: passage not in relevant)[:size])
        return replace(self, passages=[passage for passage in self.passages if passage.id in kept])

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.passages):,} passages, {len(self.questions):,} questions>"


def load_dataset(
    source: Source,
    questions: Source | None = None,
    add: Sequence[Source] = (),
    limit: int | None = None,
    shuffle: int | None = None,
) -> Dataset:
    """Load a BEIR folder, a table of SQuAD or dolly rows, either from the hub, or your own documents.

    `questions` replaces the set's own questions, `add` brings the passages of other sets as distractors,
    and `limit` keeps the first so many questions, after shuffling them if `shuffle` gives a seed.
    """
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}.")
    asked = None if questions is None else parse_questions(read_rows(questions))
    parts = [_load(source, may_be_documents=asked is not None, skip=questions)]
    parts += [_load(other, may_be_documents=True, skip=questions) for other in add]
    chosen = list(asked or parts[0].questions)
    if shuffle is not None:
        random.Random(shuffle).shuffle(chosen)
    # Sets often number their passages alike, and a distractor must not pass for a relevant passage.
    added = [
        replace(passage, id=f"{part.name}/{passage.id}") for part in parts[1:] for passage in part.passages
    ]
    passages = parts[0].passages + added
    return Dataset(
        " + ".join(part.name for part in parts),
        passages,
        judge_by_answers(chosen[:limit], passages) if asked else chosen[:limit],
        [ready for part in parts for ready in part.ready_vectors],
        {file: reason for part in parts for file, reason in part.skipped.items()},
    )


def judge_by_answers(questions: Sequence[Question], passages: Sequence[Passage]) -> list[Question]:
    """Call a passage relevant if it holds one of the answers, word for word."""
    texts = [f" {_plain(passage.text)} " for passage in passages]
    rows_with: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        for word in set(text.split()):
            rows_with[word].append(row)

    def holding(answer: str) -> list[str]:
        phrase = _plain(answer)
        rows = min((rows_with[word] for word in phrase.split()), key=len, default=[])
        return [passages[row].id for row in rows if f" {phrase} " in texts[row]]

    return [
        replace(question, relevant={id_: 1 for answer in question.answers or () for id_ in holding(answer)})
        for question in questions
    ]


def _plain(text: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _load(source: Source, may_be_documents: bool, skip: Source | None) -> Dataset:
    path = Path(source)
    name = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
    if corpus := _table_in(path, "corpus"):
        return _load_beir_folder(name, corpus)
    if not path.exists() and str(source).lower().startswith("beir/"):
        tables = [hub_rows(str(source), part, part) for part in ("corpus", "queries")]
        return _from_beir(name, tables[0], tables[1], hub_rows(f"{source}-qrels", None, "test"))
    if path.exists() and may_be_documents and not {".jsonl", ".ndjson"} & set(path.suffixes):
        return _load_documents(name, path, skip)
    if path.is_dir():
        raise ValueError(
            f"{source} has no corpus.jsonl. If it holds documents, give questions about them too."
        )
    return _from_rows(name, read_rows(source))


def _table_in(folder: Path, name: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{name}.jsonl", folder / f"{name}.jsonl.gz")), None)


def _load_documents(name: str, path: Path, skip: Source | None) -> Dataset:
    # A questions file kept among the documents would give every answer away.
    files = {
        label: file
        for label, file in find_files(path).items()
        if not skip or file.resolve() != Path(skip).resolve()
    }
    documents = read_files(files)
    documents.require_text(path)
    passages = [Passage(node.node_id, node.text, source_of(node)) for node in documents.nodes]
    return Dataset(name, passages, [], skipped=documents.skipped)


def _load_beir_folder(name: str, corpus: Path) -> Dataset:
    folder = corpus.parent
    queries_file, judgements_file = _table_in(folder, "queries"), folder / "qrels" / "test.tsv"
    queries = read_rows(queries_file) if queries_file else []
    data = _from_beir(
        name, read_rows(corpus), queries, read_rows(judgements_file) if judgements_file.exists() else []
    )
    ready = [
        ReadyVectors(folder / "corpus.npy", [passage.text for passage in data.passages], False),
        ReadyVectors(folder / "queries.npy", [question_text(row) for row in queries], True),
    ]
    return replace(data, ready_vectors=[vectors for vectors in ready if vectors.path.exists()])


def _from_beir(name: str, corpus: list[Row], queries: list[Row], judgements: list[Row]) -> Dataset:
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for row in judgements:
        if not row.text("score").removeprefix("-").isdecimal():
            raise ValueError(f"{row.place}: the score must be a whole number, not {row.text('score')!r}.")
        if (grade := int(row.text("score"))) > 0:
            grades[row.text("query-id")][row.text("corpus-id")] = grade
    passages = []
    for row in corpus:
        title = str(row.fields.get("title") or "")
        passages.append(Passage(row.text("_id"), f"{title} {row.text('text')}".strip(), title))
    questions = []
    for row in queries:
        # BEIR keeps the queries of all its splits in one file.
        if not judgements or row.text("_id") in grades:
            metadata = Row(row.fields.get("metadata") or {}, row.place)
            answers = answers_of(metadata) if "answers" in metadata.fields else None
            questions.append(Question(row.text("_id"), question_text(row), answers, grades[row.text("_id")]))
    return Dataset(name, passages, questions)


def _from_rows(name: str, rows: list[Row]) -> Dataset:
    """SQuAD's rows, each a question with its paragraph; or dolly's, of which only the contexts count."""
    if "context" not in rows[0].fields:
        raise ValueError(
            f"{rows[0].place} has no 'context', so there is nothing to search. If it holds questions alone, "
            "give it as the questions, and a corpus as the data."
        )
    passages: dict[str, Passage] = {}
    questions = []
    for number, row in enumerate(rows, 1):
        context = row.text("context").strip()
        if context and context not in passages:
            passages[context] = Passage(
                f"{name}-{len(passages)}", context, str(row.fields.get("title") or "")
            )
        if "question" in row.fields:
            if not context:
                raise ValueError(f"{row.place} has an empty context.")
            own = {passages[context].id: 1}
            questions.append(
                Question(str(row.fields.get("id", number)), question_text(row), answers_of(row), own)
            )
    return Dataset(name, list(passages.values()), questions)
