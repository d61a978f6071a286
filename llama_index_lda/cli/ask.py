"""`llama-index-lda ask`: the span of the documents that answers a question."""

import argparse
import json
import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llama_index_lda.cli.arguments import PATH_HELP, between, documents_path
from llama_index_lda.cli.terminal import PROGRAM, bold, one_line, status, warn_skipped, wrap

if TYPE_CHECKING:
    from llama_index_lda.explanation import Explanation
    from llama_index_lda.reader import Answer, Reader

EXAMPLE = "When are default parameter values evaluated?"


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "ask",
        help="answer a question from a file or folder",
        usage="%(prog)s [options] [PATH] QUESTION",
        description="Print the span of your documents that answers a question, with its passage, source and "
        "topics. The first run downloads two models (about 600 MB) and builds an index, "
        "which later runs reuse.",
        epilog=f'Example: {PROGRAM} ask ~/contracts "When does the lease end?"',
    )
    # With nargs="?" for PATH, argparse would refuse an option between it and the question.
    for name, help_ in (("PATH", PATH_HELP), ("QUESTION", "the question, in quotes")):
        parser.add_argument("operands", metavar=name, nargs="+", action="extend", help=help_).required = False
    parser.add_argument(
        "-k",
        "--top-k",
        type=between(1, 100),
        default=3,
        metavar="K",
        help="passages to read (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    parser.add_argument(
        "--cache-dir",
        type=Path,
        metavar="DIR",
        help="where to keep indexes (default: your user cache folder)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    path, question = _path_and_question(args.operands or [""])

    status("Loading the models")
    from llama_index_lda.cli.cache import open_corpus
    from llama_index_lda.documents import PYTHON_REFERENCE
    from llama_index_lda.embedding import load_embedding
    from llama_index_lda.reader import Reader
    from llama_index_lda.retriever import LDARetriever

    corpus = open_corpus(path or PYTHON_REFERENCE, load_embedding(), args.cache_dir)
    warn_skipped(corpus.skipped)
    retriever = LDARetriever.from_defaults(
        corpus.index, topic_index=corpus.topic_index, similarity_top_k=args.top_k
    )
    explanation = retriever.explain(question)
    answer = _read(Reader(), question, [hit.node.get_content() for hit in explanation.hits])
    result = _result(answer, explanation) | {"skipped": corpus.skipped}
    print(json.dumps(result, indent=2) if args.json else _text(result))


def _path_and_question(operands: list[str]) -> tuple[Path | None, str]:
    """Refuses the mistakes that are worth catching before the models load."""
    usage = f'Write: {PROGRAM} ask PATH "your question"'
    *paths, question = operands
    if len(paths) > 1:
        raise ValueError(f"Give one file or folder, and put the question in quotes. {usage}")
    path = documents_path(paths[0] if paths else None)
    if not question.strip():
        raise ValueError(f"The question is empty. {usage}")
    if os.path.exists(question) and not (path and os.path.exists(path)):
        raise ValueError(f"{question} is a path, not a question. {usage}")
    if path and not os.path.exists(path):
        raise FileNotFoundError(f"There is no file or folder at {path}. {usage}")
    return path, os.fsencode(question).decode(errors="replace")


def _read(reader: Reader, question: str, passages: list[str]) -> Answer:
    """The reader was trained on running text, so it sees each run of white space as one space."""
    answer = reader.answer(question, [" ".join(passage.split()) for passage in passages])
    if not answer.text:
        return answer
    kept = [match.start() for match in re.finditer(r"\S|(?<=\S)\s", passages[answer.passage])]
    return replace(answer, start=kept[answer.start], end=kept[answer.end - 1] + 1)


def _result(answer: Answer, explanation: Explanation) -> dict[str, Any]:
    from llama_index_lda.documents import source_of

    passages = [
        {
            "source": source_of(hit.node),
            "file": hit.node.metadata["file"],
            "text": hit.node.get_content(),
            "score": hit.score,
            "similarity": hit.similarity,
            "topic_score": hit.topic_score,
        }
        for hit in explanation.hits
    ]
    return {
        "question": explanation.question,
        "answer": answer.text if answer.score >= 0 else None,
        "source": passages[answer.passage]["source"],
        "span": asdict(answer),
        "passages": passages,
        "topics": [asdict(topic) for topic in explanation.topics],
        "searched": explanation.searched,
        "total": explanation.total,
    }


def _text(result: dict[str, Any]) -> str:
    span = result["span"]
    headline = result["answer"] or f"No sure answer. The best guess: {span['text']}"
    topics = [f"{topic['share']:4.0%}  {', '.join(topic['words'][:6])}" for topic in result["topics"][:3]]
    return "\n".join(
        [
            bold(one_line(headline)),
            "",
            f"From {one_line(result['source'])}:",
            wrap(result["passages"][span["passage"]]["text"], indent=4),
            "",
            *(["Topics of the question:", *(wrap(topic, indent=2) for topic in topics)] if topics else []),
            f"Searched {result['searched']:,} of {result['total']:,} passages.",
        ]
    )
