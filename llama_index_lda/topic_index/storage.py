"""A saved topic index: one file of arrays, and a JSON manifest that names it.

Arrays go under a new name each time, so replacing the manifest is the one step that changes what loads.
"""

import json
import os
import re
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from os import PathLike
from typing import IO, Any

import numpy as np
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from pydantic import BaseModel, Field
from scipy import sparse

from llama_index_lda.options import FitOptions
from llama_index_lda.text import Analyzer, Tokenizer
from llama_index_lda.topic_index.arrays import Ragged
from llama_index_lda.topic_index.corpus import Corpus, Passages
from llama_index_lda.topic_index.model import TopicModel
from llama_index_lda.topic_index.vocabulary import Vocabulary

FORMAT = 1
MANIFEST = "topic_index.json"
_OWN_FILE = re.compile(r"topics-(\d+)-[0-9a-f]{8}\.(npz|json)")
_ABANDONED_AFTER_SECONDS = 3600


class Manifest(BaseModel):
    format: int
    arrays: str = Field(pattern=f"^{_OWN_FILE.pattern}$")
    options: FitOptions
    language: str | None
    stemmer: str | None  # PyStemmer's release, unless several have made the stems.
    stop_words: list[str]
    custom_tokenizer: bool
    retriever: dict[str, Any]


def save(
    corpus: Corpus,
    folder: str | PathLike[str],
    fs: AbstractFileSystem | None,
    retriever: dict[str, Any] | None = None,
) -> None:
    """Without `retriever`, the settings already saved there stay, since they may hold a filter."""
    fs, folder = fs or LocalFileSystem(), os.fspath(folder)
    fs.makedirs(folder, exist_ok=True)
    replaced = None
    with suppress(FileNotFoundError, ValueError):
        replaced = _read_manifest(folder, fs)
    name, analyzer = f"topics-{int(time.time())}-{uuid.uuid4().hex[:8]}", corpus.vocabulary.analyzer
    manifest = Manifest(
        format=FORMAT,
        arrays=f"{name}.npz",
        options=corpus.model.options,
        language=analyzer.language,
        stemmer=None if analyzer.kept_stems else version("pystemmer"),
        stop_words=sorted(analyzer.stop_words),
        custom_tokenizer=analyzer.tokenizer is not None,
        retriever=retriever or (replaced.retriever if replaced else {}),
    )
    try:
        with _durably(f"{folder}/{name}.npz", fs) as file:
            np.savez(file, allow_pickle=False, **_to_arrays(corpus))
        with _durably(f"{folder}/{name}.json", fs) as file:
            file.write(json.dumps(manifest.model_dump(), indent=1).encode())
    except BaseException:
        _remove(folder, fs, {f"{name}.npz", f"{name}.json"})
        raise
    fs.mv(f"{folder}/{name}.json", f"{folder}/{MANIFEST}")
    abandoned = {
        match[0]
        for path in fs.ls(folder, detail=False)
        if (match := _OWN_FILE.fullmatch(path.rpartition("/")[2]))
        and int(match[1]) < time.time() - _ABANDONED_AFTER_SECONDS
    }
    _remove(folder, fs, (abandoned | ({replaced.arrays} if replaced else set())) - {manifest.arrays})


def load(
    folder: str | PathLike[str], fs: AbstractFileSystem | None, tokenizer: Tokenizer | None
) -> tuple[Corpus, dict[str, Any]]:
    """The corpus, and the settings of the retriever that saved it, if one did."""
    fs, folder = fs or LocalFileSystem(), os.fspath(folder)
    manifest = _read_manifest(folder, fs)
    if manifest.custom_tokenizer != (tokenizer is not None):
        way_out = (
            "Pass the same tokenizer=." if manifest.custom_tokenizer else "Drop tokenizer=, or fit again."
        )
        fitted = "a custom" if manifest.custom_tokenizer else "the built-in"
        raise ValueError(f"The topic index in {folder} was fitted with {fitted} tokenizer. {way_out}")
    analyzer = Analyzer(manifest.language, tokenizer, manifest.stop_words)
    try:
        with fs.open(f"{folder}/{manifest.arrays}", "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            corpus = _from_arrays(dict(arrays), analyzer, manifest.options)
    except (
        FileNotFoundError,
        EOFError,
        KeyError,
        ValueError,
        NotImplementedError,
        zipfile.BadZipFile,
    ) as error:
        if _read_manifest(folder, fs).arrays != manifest.arrays:  # Another process has just saved.
            return load(folder, fs, tokenizer)
        raise _damaged(folder, manifest.arrays, error) from error
    if manifest.stemmer != version("pystemmer"):
        analyzer.keep_stems(corpus.vocabulary.words())
    return corpus, manifest.retriever


def _read_manifest(folder: str, fs: AbstractFileSystem) -> Manifest:
    if not fs.isfile(f"{folder}/{MANIFEST}"):
        raise FileNotFoundError(
            f"No topic index is saved in {folder}: it has no {MANIFEST}. Call persist first."
        )
    try:
        fields = json.loads(fs.cat_file(f"{folder}/{MANIFEST}"))
        if fields["format"] <= FORMAT:
            return Manifest.model_validate(fields)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(folder, MANIFEST, error) from error
    raise ValueError(
        f"The topic index in {folder} has format {fields['format']}, which is newer than this version of "
        f"llama-index-lda reads ({FORMAT}). Upgrade the package."
    )


def _damaged(folder: str, name: str, error: Exception) -> ValueError:
    return ValueError(
        f"The topic index in {folder} is damaged: {name} is missing, cut short or altered ({error}). "
        "Restore the folder, or fit and persist again."
    )


@contextmanager
def _durably(path: str, fs: AbstractFileSystem) -> Iterator[IO[bytes]]:
    with fs.open(path, "wb") as file:
        yield file
        if isinstance(fs, LocalFileSystem):
            file.flush()
            os.fsync(file.fileno())


def _remove(folder: str, fs: AbstractFileSystem, names: set[str]) -> None:
    for name in names:
        with suppress(OSError):  # A leftover costs only space.
            fs.rm_file(f"{folder}/{name}")


def _to_arrays(corpus: Corpus) -> dict[str, Any]:
    (passages, topics), model, vocabulary = corpus.live(), corpus.model, corpus.vocabulary
    # A word that only deleted nodes had is saved as a blank.
    used = (corpus.occurrences > 0).tolist()
    others = vocabulary.other_spellings.copy()  # A writer may be adding to it.
    strings = {
        "node_ids": passages.node_ids.values.tolist(),
        "stems": [stem * keep for stem, keep in zip(vocabulary.stems, used, strict=False)],
        "spellings": [spelling * keep for spelling, keep in zip(vocabulary.spellings, used, strict=False)],
        "other_spellings": {spelling: n for spelling, n in others.items() if n < len(used) and used[n]},
    }
    sizes = model.num_topics, model.all_topics, model.fitted_words, corpus.alive[: corpus.fitted].sum()
    return {
        "strings": np.frombuffer(json.dumps(strings).encode(), np.uint8),
        "sizes": np.array(sizes, np.int64),
        "fingerprints": passages.fingerprints.values,
        "log_likelihood": model.log_likelihood,
        **dict(zip(("word_starts", "words"), passages.words.arrays, strict=True)),
        **dict(zip(("topic_starts", "topics", "topic_counts"), topics.arrays, strict=True)),
        "model_starts": model.word_topics.indptr,
        "model_topics": model.word_topics.indices,
        "model_counts": model.word_topics.data,
    }


def _from_arrays(arrays: dict[str, Any], analyzer: Analyzer, options: FitOptions) -> Corpus:
    strings = json.loads(arrays["strings"].tobytes())
    num_topics, all_topics, fitted_words, fitted = arrays["sizes"].tolist()
    vocabulary = Vocabulary(analyzer, strings["stems"], strings["spellings"])
    vocabulary.other_spellings = strings["other_spellings"]
    words = Ragged.of(np.diff(arrays["word_starts"]), arrays["words"])
    topics = Ragged.of(np.diff(arrays["topic_starts"]), arrays["topics"], arrays["topic_counts"])
    word_topics = sparse.csr_matrix(
        (arrays["model_counts"], arrays["model_topics"], arrays["model_starts"]),
        shape=(len(arrays["model_starts"]) - 1, all_topics),
    )
    # The kernels do not check bounds.
    word_topics.check_format()
    words.check(len(vocabulary))
    topics.check(all_topics)
    if not fitted <= len(words) == len(topics) == len(strings["node_ids"]) == len(arrays["fingerprints"]):
        raise ValueError("its arrays differ in length")
    model = TopicModel(options, num_topics, word_topics, arrays["log_likelihood"], fitted_words)
    return Corpus.of(
        vocabulary, model, Passages.of(strings["node_ids"], arrays["fingerprints"], words), topics, fitted
    )
