import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from llama_index.core import StorageContext, load_index_from_storage
from llama_index.core.schema import TextNode

from llama_index_lda import LDARetriever, TopicIndex
from tests.core.apps import ids, index_of, numbered, outcome, retriever_of
from tests.stores.corpus import FILTERS, FIT, QUESTIONS, WordEmbedding, id_of, make_node

FORMAT_1 = Path(__file__).parent / "format-1"
FORMAT_1_TEXTS = [
    "ball score goal brownie ball",
    "policy vote pie policy state",
    "pizza pie pizza brownie ball",
    "university universities added",
]


def outcomes(retriever):
    return [outcome(retriever, question) for question in QUESTIONS]


@pytest.fixture
def saved(index, topics, tmp_path):
    LDARetriever.from_defaults(index, topic_index=topics).persist(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"similarity_top_k": 9, "lexical_weight": 3, "topic_weight": 0.6, "num_candidates": 12},
        {"method": "cosine", "threshold": 0.9, "similarity_top_k": 300},
        {"filters": FILTERS["nested"][0], "language": "german", "seed": 5, "alpha": 0.3},
        {"node_ids": [id_of(1), id_of(2), id_of(7)], "doc_ids": ["doc0", "doc3"]},
    ],
)
def test_a_reloaded_retriever_gives_identical_results(index, tmp_path, settings):
    retriever = retriever_of(index, **settings)
    retriever.persist(tmp_path / "new" / "folder")
    loaded = LDARetriever.from_persist_dir(tmp_path / "new" / "folder", index)
    assert outcomes(loaded) == outcomes(retriever)
    assert loaded.explain("comet orbit") == retriever.explain("comet orbit")


def test_changes_are_saved_and_a_deleted_nodes_words_are_not(nodes, tmp_path):
    index = index_of([*nodes[:400], make_node("private", "xylophone comet")])
    retriever = retriever_of(index, similarity_top_k=10)
    index.insert_nodes([make_node("new", "comet orbit quokka")])
    index.delete_nodes(["private"])
    retriever.persist(tmp_path)
    index.storage_context.persist(tmp_path)
    assert not any(b"xylophon" in file.read_bytes() for file in tmp_path.glob("topic*"))
    reopened = load_index_from_storage(
        StorageContext.from_defaults(persist_dir=tmp_path), embed_model=WordEmbedding()
    )
    assert outcomes(LDARetriever.from_persist_dir(tmp_path, reopened)) == outcomes(retriever)


def test_settings_given_on_loading_replace_the_saved_ones(saved, index):
    loaded = LDARetriever.from_persist_dir(saved, index, similarity_top_k=7, method="cosine")
    explanation = loaded.explain("comet orbit")
    assert (explanation.method, len(explanation.hits)) == ("cosine", 7)


def test_saving_the_topics_alone_keeps_the_folders_filter(index, topics, tmp_path):
    LDARetriever.from_defaults(index, topic_index=topics, filters=FILTERS["nobody"][0]).persist(tmp_path)
    topics.persist(tmp_path)
    assert LDARetriever.from_persist_dir(tmp_path, index).retrieve("comet") == []
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("code", [{"tokenizer": str.split}, {"embed_model": WordEmbedding()}])
def test_code_is_not_saved_and_must_be_passed_again(index, tmp_path, code):
    retriever = retriever_of(index, **code)
    retriever.persist(tmp_path)
    with pytest.raises(ValueError, match=next(iter(code))):
        LDARetriever.from_persist_dir(tmp_path, index)
    assert outcomes(LDARetriever.from_persist_dir(tmp_path, index, **code)) == outcomes(retriever)


def test_any_fsspec_file_system_will_do(topics):
    topics.persist("/lda", fs=MemoryFileSystem())
    assert np.array_equal(
        TopicIndex.from_persist_dir("/lda", fs=MemoryFileSystem()).doc_topic, topics.doc_topic
    )


def test_an_empty_index_saves_and_loads(tmp_path):
    index = index_of([])
    retriever_of(index).persist(tmp_path)
    index.insert_nodes(numbered(["first words"]))
    assert ids(LDARetriever.from_persist_dir(tmp_path, index).retrieve("words")) == ["0"]


def test_a_missing_folder_and_another_indexs_folder_are_named(saved, index):
    with pytest.raises(FileNotFoundError, match="No topic index is saved in"):
        LDARetriever.from_persist_dir(saved / "nowhere", index)
    with pytest.raises(ValueError, match="belongs to another index"):
        LDARetriever.from_persist_dir(saved, index_of([make_node(id_of(0), "same id, other text")]))


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 0xFF]) + content[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.json", "*.npz"])
@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:-40], flip_a_byte])
def test_a_damaged_file_is_named(saved, pattern, damage):
    (file,) = saved.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match=f"damaged: {file.name}"):
        TopicIndex.from_persist_dir(saved)


def test_a_newer_format_is_named(saved):
    (saved / "topic_index.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="format 2, which is newer"):
        TopicIndex.from_persist_dir(saved)


class SteppedDisk(LocalFileSystem):
    """Calls `before_step` ahead of every change to the disk."""

    cachable = False

    def __init__(self, before_step):
        super().__init__()
        self.before_step = before_step

    def _open(self, path, mode="rb", **options):
        file = super()._open(path, mode, **options)
        file.write = lambda data: (self.before_step(), file.f.write(data), file.f.flush())[1]
        return file

    def mv(self, *paths, **options):
        self.before_step()
        super().mv(*paths, **options)

    def rm_file(self, path):
        self.before_step()
        super().rm_file(path)


def test_a_save_killed_at_any_step_leaves_the_old_or_the_new_index(saved, nodes, tmp_path_factory):
    sizes = []

    def load_what_a_kill_would_leave():
        sizes.append(
            len(TopicIndex.from_persist_dir(shutil.copytree(saved, tmp_path_factory.mktemp("k") / "k")))
        )

    TopicIndex.from_nodes(nodes[:10], **FIT).persist(saved, SteppedDisk(load_what_a_kill_would_leave))
    assert len(sizes) > 20
    assert sizes == [len(nodes)] * (len(sizes) - 1) + [10]


@pytest.mark.parametrize("room", [0, 5, 30])
def test_a_full_disk_raises_and_leaves_the_old_index(saved, nodes, room):
    steps, before = iter(range(room)), sorted(saved.iterdir())

    def fill_up():
        if next(steps, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    disk = SteppedDisk(fill_up)
    disk.rm_file = LocalFileSystem().rm_file
    with pytest.raises(OSError, match="No space"):
        TopicIndex.from_nodes(nodes[:10], **FIT).persist(saved, disk)
    assert sorted(saved.iterdir()) == before
    assert len(TopicIndex.from_persist_dir(saved)) == len(nodes)


def test_format_1_opens_whole():
    retriever = LDARetriever.from_persist_dir(FORMAT_1, index_of(numbered(FORMAT_1_TEXTS)))
    topics = retriever.topic_index
    assert (topics.node_ids, topics.num_topics, topics.drift) == (["0", "1", "2", "3"], 3, 0)
    assert topics.counts[1, topics.words.index("policy")] == 2
    assert [words[0] for words in np.array(topics.top_words(1))[topics.doc_topic.argmax(axis=1)]][
        1
    ] == "policy"
    assert ids(retriever.retrieve("voting")) == ["1"]


def test_words_keep_the_stems_that_an_older_stemmer_saved(tmp_path):
    TopicIndex.from_persist_dir(FORMAT_1).persist(tmp_path)
    for folder in FORMAT_1, tmp_path:
        topics = TopicIndex.from_persist_dir(folder)
        words = list(topics.words)
        assert all(topics.infer(word) is not None for word in FORMAT_1_TEXTS[3].split())
        topics.add([TextNode(text=FORMAT_1_TEXTS[3])])
        assert topics.words == words
