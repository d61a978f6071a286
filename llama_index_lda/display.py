"""How a topic index and an explanation look in Jupyter."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from llama_index_lda.summary import summarize_topics
from llama_index_lda.text import Analyzer

if TYPE_CHECKING:
    from llama_index_lda.explanation import Explanation
    from llama_index_lda.topic_index import TopicIndex

_LISTED_TOPICS = 10
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_RULE = re.compile(r"^[-=*~^_]{4,}$", re.MULTILINE)


def topic_index_html(topic_index: TopicIndex) -> str:
    topics = summarize_topics(topic_index)[:_LISTED_TOPICS]
    caption = (
        f"{len(topic_index):,} passages, {len(topic_index.words):,} words, {topic_index.num_topics} topics."
    )
    if 0 < len(topics) < topic_index.num_topics:
        caption += f" The {len(topics)} largest:"
    rows = [
        (topic.number, f"{topic.share:.1%}", f"{topic.npmi:.2f}", ", ".join(topic.words)) for topic in topics
    ]
    return _block(
        f"<p><b>TopicIndex</b>: {caption}</p>", _table(["topic", "share", "NPMI", "most telling words"], rows)
    )


def explanation_html(explanation: Explanation) -> str:
    topics = [(topic.number, f"{topic.share:.0%}", ", ".join(topic.words)) for topic in explanation.topics]
    hits = [
        (
            rank,
            hit.dense_rank,
            f"{hit.score:.3f}",
            f"{hit.similarity:.3f}",
            f"{hit.topic_score:.2f}",
            excerpt_about(explanation.question, hit.node.get_content(), 240),
        )
        for rank, hit in enumerate(explanation.hits, start=1)
    ]
    return _block(
        f"<p><b>{escape(excerpt(explanation.question, 240))}</b></p>",
        f"<p>The {escape(explanation.method)} method searched {explanation.searched:,} of "
        f"{explanation.total:,} passages and ranked {explanation.candidates:,} candidates. "
        f"{escape(explanation.note)}</p>",
        _table(["topic", "share of the question", "commonest words"], topics),
        _table(["rank", "rank by similarity", "score", "similarity", "topic score", "passage"], hits),
    )


def excerpt(text: str, length: int) -> str:
    """The start of the text on one line of at most `length` characters, without heading underlines."""
    line = " ".join(_RULE.sub("", text).split())
    return line if len(line) <= length else line[: length - 1].rstrip(" .") + "…"


def excerpt_about(question: str, text: str, length: int) -> str:
    """An excerpt that starts at the first sentence with the most of the question's words."""
    words = Analyzer().words
    asked = {word.stem for word in words(question)}
    sentences = _SENTENCE_BREAK.split(text.strip())
    shared = [len(asked.intersection(word.stem for word in words(sentence))) for sentence in sentences]
    first = shared.index(max(shared))
    return excerpt(("…" if first else "") + "\n".join(sentences[first:]), length)


def _block(*parts: str) -> str:
    # The classes stop MathJax 2 and 3 from reading "$5 and $6" as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    if not rows:
        return ""
    body = "".join(_row("td", row) for row in rows)
    return f"<table><thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Iterable[object]) -> str:
    return (
        "<tr>"
        + "".join(f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
        + "</tr>"
    )
