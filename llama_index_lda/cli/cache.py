"""The index of a file or folder, kept between questions."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import cast

import numpy as np
from llama_index.core import StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.schema import TextNode
from numpy.typing import NDArray
from tqdm import tqdm

from llama_index_lda.cli.terminal import PROGRAM, show_progress, status
from llama_index_lda.documents import CACHE_TAG, Documents, find_files, read_files
from llama_index_lda.extras import needs_extra
from llama_index_lda.topic_index import TopicIndex

with needs_extra("ask"):
    import faiss
    from filelock import AcquireReturnProxy, FileLock, Timeout
    from llama_index.vector_stores.faiss import FaissVectorStore
    from platformdirs import user_cache_path

Stamps = dict[str, list[int]]

_BATCH = 32
_SEAL = "checksums.json"


@dataclass(frozen=True)
class IndexedFiles:
    """`stamps` tell which state of the files the two indexes describe."""

    index: VectorStoreIndex
    topic_index: TopicIndex
    stamps: Stamps
    skipped: dict[str, str]


def open_corpus(path: Path, embedding: BaseEmbedding, cache_dir: Path | None = None) -> IndexedFiles:
    """Load the saved indexes, first bringing them up to date if a file has changed."""
    files = find_files(path)
    stamps = {name: _stamp(file) for name, file in files.items()}
    folder = _private_folder(path, cache_dir or user_cache_path(PROGRAM))
    with _acquire(FileLock(folder / "lock")):
        saved = _load(folder / "index", embedding)
        if saved and saved.stamps == stamps:
            return saved
        documents, vectors = _reuse(saved, files, stamps)
        documents.require_text(path)
        index = _build_index(documents.nodes, vectors, embedding)
        topic_index = TopicIndex.from_nodes(documents.nodes, show_progress=show_progress())
        corpus = IndexedFiles(index, topic_index, stamps, documents.skipped)
        _save(corpus, folder / "index")
        return corpus


def _stamp(file: Path) -> list[int]:
    try:
        stat = file.stat()
    except OSError:  # Reading it will give the reason.
        return []
    # The change time also catches a copy that keeps its date, and a new permission.
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _private_folder(path: Path, cache_dir: Path) -> Path:
    folder = cache_dir / hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / CACHE_TAG).write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    except OSError as error:
        raise OSError(
            f"Cannot keep an index in {cache_dir} ({error.strerror}). Choose another folder with --cache-dir."
        ) from error
    return folder


def _acquire(lock: FileLock) -> AcquireReturnProxy:
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        status("Waiting for another run that is indexing the same files")
        return lock.acquire()


def _reuse(
    saved: IndexedFiles | None, files: dict[str, Path], stamps: Stamps
) -> tuple[Documents, dict[str, NDArray[np.float32]]]:
    """Read only the files that changed. Also returns the vector of each text that was embedded before."""
    if not saved:
        return read_files(files, show_progress()), {}
    ids = list(saved.index.index_struct.nodes_dict.values())
    old = cast(list[TextNode], saved.index.docstore.get_nodes(ids))
    vectors = cast(FaissVectorStore, saved.index.vector_store).client.reconstruct_n()
    same = {name for name in files if saved.stamps.get(name) == stamps[name]}
    new = read_files({name: file for name, file in files.items() if name not in same}, show_progress())

    # In the order of a first reading, so that the topics do not depend on the folder's history.
    place = {name: number for number, name in enumerate(files)}
    nodes = [node for node in old if node.metadata["file"] in same] + new.nodes
    nodes.sort(key=lambda node: place[node.metadata["file"]])
    skipped = {name: reason for name, reason in saved.skipped.items() if name in same} | new.skipped
    return Documents(nodes, skipped), {node.text: vector for node, vector in zip(old, vectors, strict=True)}


def _build_index(
    nodes: list[TextNode], vectors: dict[str, NDArray[np.float32]], embedding: BaseEmbedding
) -> VectorStoreIndex:
    missing = sorted({node.text for node in nodes} - vectors.keys(), key=lambda text: (len(text), text))
    with tqdm(
        desc="Embedding", total=len(missing), unit="passage", leave=False, disable=not show_progress()
    ) as bar:
        for start in range(0, len(missing), _BATCH):
            texts = missing[start : start + _BATCH]
            rows = np.array(embedding.get_text_embedding_batch(texts), np.float32)
            vectors.update(zip(texts, rows, strict=True))
            bar.update(len(texts))

    store = FaissVectorStore(faiss.IndexFlatIP(len(vectors[nodes[0].text])))
    index = VectorStoreIndex(
        [], storage_context=StorageContext.from_defaults(vector_store=store), embed_model=embedding
    )
    # A batch at a time, because LlamaIndex wants each vector as a list, at eight times the size.
    for start in range(0, len(nodes), 4096):
        batch = nodes[start : start + 4096]
        index.insert_nodes(
            [node.model_copy(update={"embedding": vectors[node.text].tolist()}) for node in batch]
        )
    return index


def _save(corpus: IndexedFiles, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    corpus.index.storage_context.persist(folder / "vectors")
    corpus.topic_index.persist(folder / "topics")
    (folder / "files.json").write_text(json.dumps({"stamps": corpus.stamps, "skipped": corpus.skipped}))
    # Written last, so that a run that is killed leaves nothing that passes for an index.
    (folder / _SEAL).write_text(_seal(folder))


def _load(folder: Path, embedding: BaseEmbedding) -> IndexedFiles | None:
    try:
        if (folder / _SEAL).read_text() != _seal(folder):
            return None
    except OSError, ValueError:
        return None
    vectors = str(folder / "vectors")
    storage = StorageContext.from_defaults(
        vector_store=FaissVectorStore.from_persist_dir(vectors), persist_dir=vectors
    )
    return IndexedFiles(
        cast(VectorStoreIndex, load_index_from_storage(storage, embed_model=embedding)),
        TopicIndex.from_persist_dir(folder / "topics"),
        **json.loads((folder / "files.json").read_text()),
    )


def _seal(folder: Path) -> str:
    """Differs when a saved file is damaged or missing, or when another version wrote it."""
    digests = {}
    for file in sorted(folder.rglob("*.*")):
        if file.name != _SEAL:
            with file.open("rb") as stream:
                digests[file.relative_to(folder).as_posix()] = hashlib.file_digest(
                    stream, "sha256"
                ).hexdigest()
    return json.dumps({"version": version(PROGRAM), "sha256": digests})
