"""Reads a file or a folder into passages, and names the files that it had to skip."""

import os
import re
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from pathlib import Path

from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import BaseNode, TextNode
from tqdm import tqdm

from llama_index_lda.documents.formats import PYTHON_REFERENCE, UnreadableFile, read_parts
from llama_index_lda.embedding import DEFAULT_EMBEDDER
from llama_index_lda.extras import needs_extra

__all__ = ["PYTHON_REFERENCE", "Documents", "find_files", "read_documents", "read_files", "source_of"]

# MiniLM ignores whatever follows its 256th word piece.
PASSAGE_TOKENS = 200
OVERLAP_TOKENS = 30
MAX_FILES = 200_000
CACHE_TAG = "CACHEDIR.TAG"

_GENERATED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules"}
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])")


@dataclass(frozen=True)
class Documents:
    """The passages, and for each skipped file the reason."""

    nodes: list[TextNode]
    skipped: dict[str, str]

    def require_text(self, path: Path) -> None:
        if not self.nodes:
            reasons = [f"{name}: {reason}" for name, reason in self.skipped.items()]
            more = f" (and {len(reasons) - 3} more)" if len(reasons) > 3 else ""
            raise ValueError(f"Nothing in {path} could be read. {'. '.join(reasons[:3])}{more}.")


def read_documents(path: str | Path, show_progress: bool = False) -> Documents:
    """Read a file, or a folder with its subfolders. Raises if there is no text at all."""
    documents = read_files(find_files(Path(path)), show_progress)
    documents.require_text(Path(path))
    return documents


def find_files(path: Path) -> dict[str, Path]:
    """The files at or under `path` that are not hidden, by their names relative to it."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder at {path}.")
    if not path.is_dir():
        return {"pydoc_data.topics" if path == PYTHON_REFERENCE else _name(Path(path.name)): path}

    found: list[Path] = []
    # A folder that cannot be listed is kept as an entry, so that it is named among the skipped.
    for folder, subfolders, names in os.walk(path, onerror=lambda error: found.append(Path(error.filename))):
        subfolders[:] = [name for name in subfolders if not _is_generated(Path(folder, name))]
        linked = [name for name in subfolders if Path(folder, name).is_symlink()]
        found.extend(Path(folder, name) for name in names + linked if name[0] != ".")
        if len(found) > MAX_FILES:
            raise ValueError(f"{path} holds more than {MAX_FILES:,} files. Name one of its subfolders.")
    if not found:
        raise ValueError(f"The folder {path} has no files. Hidden files are left out.")
    return {_name(file.relative_to(path)): file for file in sorted(found)}


def read_files(files: Mapping[str, Path], show_progress: bool = False) -> Documents:
    splitter = _splitter()
    nodes: list[TextNode] = []
    skipped: dict[str, str] = {}
    for name, file in tqdm(files.items(), "Reading", unit="file", leave=False, disable=not show_progress):
        try:
            parts = read_parts(file)
        except UnreadableFile as error:
            skipped[name] = str(error)
            continue
        passages = [
            (label, passage) for label, text in parts if text for passage in splitter.split_text(text)
        ]
        nodes += [_node(name, number, label, text) for number, (label, text) in enumerate(passages)]
    return Documents(nodes, skipped)


def source_of(node: BaseNode) -> str:
    """Where a passage came from, such as "report.pdf, page 3"."""
    return ", ".join(filter(None, (node.metadata["file"], node.metadata["part"])))


def _is_generated(folder: Path) -> bool:
    marked = any(os.path.exists(folder / marker) for marker in (CACHE_TAG, "pyvenv.cfg"))
    return marked or folder.name.startswith(".") or folder.name in _GENERATED_FOLDERS


def _name(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _node(name: str, number: int, label: str, text: str) -> TextNode:
    return TextNode(
        id_=f"{name}#{number}",
        text=text,
        metadata={"file": name, "part": label},
        excluded_embed_metadata_keys=["file", "part"],
    )


def _splitter() -> SentenceSplitter:
    with needs_extra("files"):
        from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(DEFAULT_EMBEDDER)
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def word_pieces(text: str) -> Sized:
        # The splitter first measures the whole file, only to learn that it is too long.
        return text if len(text) > 20 * PASSAGE_TOKENS else tokenizer.encode(text, add_special_tokens=False)

    return SentenceSplitter(
        chunk_size=PASSAGE_TOKENS,
        chunk_overlap=OVERLAP_TOKENS,
        tokenizer=word_pieces,
        paragraph_separator="\n\n",
        # The default needs NLTK's data, which NLTK will not open when uv has installed it as hard links.
        chunking_tokenizer_fn=lambda text: list(filter(None, _SENTENCE_END.split(text))),
    )
