"""`llama-index-lda topics`: what a file or folder is about."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from llama_index_lda.cli.arguments import PATH_HELP, between, documents_path
from llama_index_lda.cli.terminal import PROGRAM, bold, one_line, show_progress, status, warn_skipped, wrap

# Topics that people read need a longer run than topics that only smooth a ranking.
_SWEEPS = 300


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "topics",
        help="list the topics of a file or folder",
        description="Fit a topic model and list each topic's share of the text, NPMI coherence "
        "(from -1 to 1, 0 is chance), most telling words and a typical passage. It embeds nothing.",
        epilog=f"Example: {PROGRAM} topics ~/papers --html topics.html",
    )
    parser.add_argument("path", metavar="PATH", nargs="?", help=PATH_HELP)
    parser.add_argument(
        "-n",
        "--num-topics",
        type=between(2, 300),
        metavar="N",
        help="how many topics (default: 20, and fewer below 400 passages)",
    )
    parser.add_argument(
        "--seed", type=between(0, 2**32 - 1), default=0, help="the sampler's seed (default: %(default)s)"
    )
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="also write a map of the topics, as one page"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from llama_index_lda.documents import PYTHON_REFERENCE, read_documents, source_of
    from llama_index_lda.summary import summarize_topics
    from llama_index_lda.topic_index import TopicIndex

    path = documents_path(args.path)
    if args.html:
        from llama_index_lda.plots.page import topics_page

        _check_destination(args.html)

    documents = read_documents(path or PYTHON_REFERENCE, show_progress())
    warn_skipped(documents.skipped)
    nodes = {node.node_id: node for node in documents.nodes}
    topic_index = TopicIndex.from_nodes(
        documents.nodes,
        num_topics=args.num_topics or max(2, min(20, math.isqrt(len(nodes)))),
        chains=1,
        sweeps=_SWEEPS,
        seed=args.seed,
        show_progress=show_progress(),
    )
    topics = summarize_topics(topic_index)
    if not topics:
        raise ValueError(f"{path} has no words other than stop words, so it has no topics.")

    if args.html:
        title = path.resolve().name if path else "the Python language reference"
        args.html.write_text(topics_page(title, topic_index, topics, nodes), "utf-8", errors="replace")
        status(f"Wrote {args.html}")
    rows = [
        {
            "share": topic.share,
            "npmi": topic.npmi,
            "words": topic.words,
            "source": source_of(nodes[topic.typical_ids[0]]),
            "passage": nodes[topic.typical_ids[0]].text,
        }
        for topic in topics
    ]
    result = {"topics": rows, "total": len(nodes), "skipped": documents.skipped}
    print(json.dumps(result, indent=2) if args.json else _text(result))


def _check_destination(file: Path) -> None:
    from llama_index_lda.documents.formats import is_own_page

    if file.is_dir() or not file.parent.is_dir():
        raise ValueError(f"Cannot write {file}. Give --html a file name in a folder that exists.")
    # `topics --html notes.md` is an easy slip, and must not cost the notes.
    if file.is_file() and file.stat().st_size and not is_own_page(file):
        raise ValueError(
            f"{file} exists and is not a page of topics. Give --html another name, or delete it."
        )


def _text(result: dict[str, Any]) -> str:
    from llama_index_lda.display import excerpt

    lines = [f"{len(result['topics'])} topics in {result['total']:,} passages"]
    for rank, topic in enumerate(result["topics"], start=1):
        lines += [
            "",
            f"{rank:2}. {bold(one_line(', '.join(topic['words'])))}",
            f"    {topic['share']:.1%} of the text, NPMI {topic['npmi']:.2f}. "
            f"From {one_line(topic['source'])}:",
            wrap(excerpt(topic["passage"], 180), indent=4),
        ]
    return "\n".join(lines)
