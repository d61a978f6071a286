"""`llama-index-lda eval`: the thesis's experiment, question answering, and retrieval."""

import argparse
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llama_index_lda.cli.arguments import between
from llama_index_lda.cli.terminal import PROGRAM, printable, show_progress, status, warn_skipped
from llama_index_lda.precision import PRECISIONS

if TYPE_CHECKING:
    from llama_index_lda.evaluation import Report, Testbed
    from llama_index_lda.reader import Reader

QUICK_PASSAGES = 1500
QUICK_QUESTIONS = {"qa": 15, "retrieval": 100}

_COUNT = between(0, 10**9)
_SIZE = between(1, 10**9)
_ARMS = "dense, bm25, rrf, relative, cosine, nmf, lsa, no-topics, postprocessor, default"


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "eval",
        help="measure the retriever on public data or your own",
        description="Print a report, and save it with its per-question results. A stopped run resumes.",
        epilog=f"Example: {PROGRAM} eval retrieval ~/contracts --questions questions.csv --out results",
    )
    experiments = parser.add_subparsers(title="experiments", metavar="EXPERIMENT", required=True)
    _add_thesis(experiments)
    _add_qa(experiments)
    _add_retrieval(experiments)


def _add_thesis(experiments: Any) -> None:
    parser = _experiment(experiments, "thesis", _thesis, "the thesis's experiment, with controls")
    for flag, default in (("--squad", "rajpurkar/squad_v2"), ("--dolly", "databricks/databricks-dolly-15k")):
        parser.add_argument(
            flag, metavar="DATA", default=default, help="a file or hub name (default: %(default)s)"
        )
    for flag, setting, kind, meaning in (
        ("--limit", "questions", _SIZE, "questions in each published cell (default: 100)"),
        (
            "--control-limit",
            "control_questions",
            _COUNT,
            "questions a seed in the controls and plot (default: 100)",
        ),
        ("--grid-limit", "grid_questions", _COUNT, "questions a seed in all 27 cells (default: 100)"),
        ("--compare-limit", "compared_questions", _COUNT, "questions a seed read both ways (default: 10)"),
        ("--chunk-characters", "chunk_characters", _SIZE, "the longest chunk (default: 200)"),
        ("--max-chunks", "max_chunks", _SIZE, "search a random sample of the chunks (default: all)"),
    ):
        parser.add_argument(flag, dest=setting, type=kind, metavar="N", help=meaning)
    parser.add_argument(
        "--each-alone",
        dest="concatenate",
        action="store_const",
        const=False,
        help="read each passage alone, not concatenated, so that the cells share their work",
    )
    _add_reader(parser)


def _add_qa(experiments: Any) -> None:
    parser = _experiment(experiments, "qa", _qa, "answer questions from retrieved passages: EM and F1")
    _add_data(parser)
    parser.add_argument(
        "--arms", nargs="+", metavar="ARM", help=f"of {_ARMS}, gold (default: dense cosine default)"
    )
    parser.add_argument(
        "-k",
        dest="ks",
        nargs="+",
        type=between(1, 1000),
        metavar="K",
        help="passages to read (default: 1 3 10)",
    )
    parser.add_argument("--seed", type=_COUNT, metavar="SEED", help="of the topic models (default: 1)")
    _add_reader(parser)


def _add_retrieval(experiments: Any) -> None:
    parser = _experiment(
        experiments, "retrieval", _retrieval, "rank passages: nDCG@10, recall, MRR and latency"
    )
    _add_data(parser)
    parser.add_argument("--arms", nargs="+", metavar="ARM", help=f"of {_ARMS} (default: all)")
    parser.add_argument(
        "--seeds", nargs="+", type=_COUNT, metavar="SEED", help="of the topic models (default: 1)"
    )
    parser.add_argument(
        "--tune", action="store_true", help="cross-validate the weights, and print those to use"
    )


def _experiment(
    experiments: Any, name: str, run: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = experiments.add_parser(name, help=summary, description=summary)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the report")
    parser.add_argument("--quick", action="store_true", help="a few questions and passages, for a first look")
    parser.add_argument(
        "--embedder", metavar="MODEL", help="a hub name or folder (default: all-MiniLM-L6-v2)"
    )
    parser.add_argument(
        "--cache-dir",
        dest="cache",
        type=Path,
        metavar="DIR",
        help="where to keep vectors and readings (default: your user cache folder)",
    )
    parser.set_defaults(run=run, experiment=name)
    return parser


def _add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a BEIR folder, a file of SQuAD rows, a hub name, or your documents"
    )
    parser.add_argument(
        "--questions", metavar="FILE", help="a CSV, JSONL or hub name of questions and answers"
    )
    parser.add_argument(
        "--add", action="append", default=[], metavar="DATA", help="add this set's passages as distractors"
    )
    parser.add_argument("--limit", type=_SIZE, metavar="N", help="ask the first N questions (default: all)")
    parser.add_argument("--shuffle", type=_COUNT, metavar="SEED", help="shuffle the questions first")


def _add_reader(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timed", type=_COUNT, metavar="N", help="questions to time in each cell (default: 10)"
    )
    parser.add_argument(
        "--reader", dest="model", metavar="MODEL", help="a hub name or folder (default: roberta-base-squad2)"
    )
    parser.add_argument("--precision", choices=PRECISIONS, help="of the reader (default: auto)")


def _thesis(args: argparse.Namespace) -> None:
    _begin(args)
    from llama_index_lda.evaluation import ThesisSettings, evaluate_thesis, load_dataset
    from llama_index_lda.evaluation.thesis_plan import QUICK

    changed = _given(args, *(setting.name for setting in fields(ThesisSettings)))
    report = evaluate_thesis(
        load_dataset(args.squad),
        load_dataset(args.dolly),
        replace(QUICK if args.quick else ThesisSettings(), **changed),
        _reader(args),
        show_progress=show_progress(),
        **_given(args, "embedder", "cache"),
    )
    _finish(report, args.out)


def _qa(args: argparse.Namespace) -> None:
    _begin(args)
    from llama_index_lda.evaluation import evaluate_qa

    options = _given(args, "arms", "ks", "seed", "timed")
    if args.quick:
        options.setdefault("timed", 1)
    _finish(evaluate_qa(_testbed(args), reader=_reader(args), **options), args.out)


def _retrieval(args: argparse.Namespace) -> None:
    _begin(args)
    from llama_index_lda.evaluation import evaluate_retrieval, tune

    bed = _testbed(args)
    _finish(evaluate_retrieval(bed, **_given(args, "arms", "seeds")), args.out)
    if args.tune:
        print()
        _finish(tune(bed, **_given(args, "seeds")), args.out / "tuning")


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The arguments that were typed. The others keep the defaults of the Python functions."""
    return {name: value for name, value in vars(args).items() if name in names and value is not None}


def _begin(args: argparse.Namespace) -> None:
    status("Loading the data and the models")
    from llama_index_lda.evaluation.report import prepare_folder

    prepare_folder(args.out)  # Now, and not after hours of reading.


def _testbed(args: argparse.Namespace) -> Testbed:
    from llama_index_lda.evaluation import Testbed, load_dataset

    limit = args.limit or (QUICK_QUESTIONS[args.experiment] if args.quick else None)
    data = load_dataset(args.data, args.questions, args.add, limit, args.shuffle)
    warn_skipped(data.skipped)
    data = data.cut_to(QUICK_PASSAGES) if args.quick else data
    return Testbed(data, show_progress=show_progress(), **_given(args, "embedder", "cache"))


def _reader(args: argparse.Namespace) -> Reader:
    from llama_index_lda.reader import Reader

    return Reader(**_given(args, "model", "precision"))


def _finish(report: Report, folder: Path) -> None:
    report.save(folder)
    print(printable(report.markdown))
    status(f"Saved in {folder}")
