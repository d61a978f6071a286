"""A retriever stays right, with no further call, while its index changes."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from llama_index.core import Document, VectorStoreIndex

from llama_index_lda import LDARetriever
from tests.stores.backends import on_backends, write_as_another_client
from tests.stores.checks import ask, cosine_reference, ids_of
from tests.stores.corpus import FIT, QUESTIONS, WordEmbedding, cosines, group, id_of, make_node, where

NEW_SUBJECT = "quokka wombat numbat"
# Its vector is far from that of "bilby" alone, so only a retriever that has read it ranks it first.
BURIED_WORD = "vote senate policy " * 5 + "bilby"

on_every_kind = on_backends(lambda backend: not backend.name.endswith("-l2"))
on_deleting_stores = on_backends(lambda backend: backend.deletes)
on_shared_stores = on_backends(lambda backend: backend.reopen)


@pytest.fixture
def nodes(nodes):
    return nodes[:120]


@pytest.fixture
def index(backend, new_index):
    return new_index(backend.open)


@pytest.fixture
def retriever(index):
    retriever = LDARetriever.from_defaults(index, similarity_top_k=5, **FIT)
    retriever.retrieve(QUESTIONS[0])  # anything that it caches is now out of date
    return retriever


@pytest.fixture
def cosine(index, retriever):
    return LDARetriever.from_defaults(
        index, topic_index=retriever.topic_index, method="cosine", similarity_top_k=5
    )


@pytest.fixture
def other_client(backend, index, tmp_path):
    """The same data through a store object that no retriever has seen."""
    return backend.reopen(tmp_path, index.vector_store)


@pytest.fixture(scope="module")
def other_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def document(name, text):
    metadata = {"tenant": "t0", "year": 2000}
    return Document(id_=name, text=text, metadata=metadata, excluded_embed_metadata_keys=list(metadata))


def texts_of(hits):
    return [hit.node.get_content() for hit in hits]


@on_every_kind
def test_inserted_nodes_are_found_by_their_new_words(index, nodes, retriever, cosine):
    buried = make_node(id_of("buried"), BURIED_WORD)
    assert buried.node_id not in list(cosines("bilby", [*nodes, buried]))[:5]

    index.insert(document("new", NEW_SUBJECT))
    index.insert_nodes([buried, make_node(id_of("known"), QUESTIONS[0])])

    assert texts_of(ask(retriever, NEW_SUBJECT))[0] == texts_of(ask(cosine, NEW_SUBJECT))[0] == NEW_SUBJECT
    assert ids_of(ask(retriever, "bilby"))[0] == buried.node_id
    assert ids_of(ask(cosine, QUESTIONS[0]))[0] == id_of("known")


@on_deleting_stores
def test_deleted_nodes_never_come_back(index, retriever, cosine):
    first, second, *_ = ask(retriever, QUESTIONS[0])

    index.delete_nodes([first.node_id])
    index.delete_ref_doc(second.node.ref_doc_id)

    for each in (retriever, cosine):
        found = ids_of(ask(each, QUESTIONS[0]))
        assert len(found) == 5
        assert not {first.node_id, second.node_id} & {*found}
    retriever.refresh()
    assert first.node_id not in ids_of(ask(retriever, first.node.text))
    assert len(retriever.topic_index) == 117


@on_deleting_stores
def test_an_updated_document_is_judged_by_its_new_text(index, retriever):
    index.insert(document("story", "goal ball dingo"))
    assert texts_of(ask(retriever, "dingo"))[0] == "goal ball dingo"

    index.update_ref_doc(document("story", BURIED_WORD))

    assert texts_of(ask(retriever, "bilby"))[0] == BURIED_WORD
    assert "goal ball dingo" not in texts_of(ask(retriever, "goal ball dingo"))


@on_deleting_stores
def test_refreshed_documents_are_judged_by_their_new_text(index, retriever):
    index.refresh_ref_docs([document("story", "goal ball dingo"), document("same", "pizza emu")])
    ask(retriever, "dingo")

    changed = index.refresh_ref_docs(
        [document("story", BURIED_WORD), document("same", "pizza emu"), document("new", NEW_SUBJECT)]
    )

    assert changed == [True, False, True]
    assert texts_of(ask(retriever, "bilby"))[0] == BURIED_WORD
    assert texts_of(ask(retriever, "emu"))[0] == "pizza emu"
    assert texts_of(ask(retriever, "wombat"))[0] == NEW_SUBJECT
    assert "goal ball dingo" not in texts_of(ask(retriever, "goal ball dingo"))


@on_deleting_stores
def test_a_node_that_keeps_its_id_is_judged_by_its_new_text(index, retriever):
    index.delete_nodes([id_of(119)])
    index.insert_nodes([make_node(id_of(119), BURIED_WORD)])

    assert texts_of(ask(retriever, "bilby"))[0] == BURIED_WORD
    assert ids_of(ask(retriever, "tag119"))[0] != id_of(119)


@on_every_kind
def test_a_retriever_from_an_older_folder_catches_up(backend, index, retriever, tmp_path):
    retriever.persist(tmp_path / "older")
    gone = ask(retriever, QUESTIONS[0])[0].node_id
    index.insert_nodes([make_node(id_of("new"), NEW_SUBJECT), make_node(id_of("buried"), BURIED_WORD)])
    if backend.deletes:
        index.delete_nodes([gone])
    if backend.reopen:
        store = backend.reopen(tmp_path, index.vector_store)
        index = VectorStoreIndex.from_vector_store(store, WordEmbedding())

    loaded = LDARetriever.from_persist_dir(tmp_path / "older", index, similarity_top_k=5)

    assert ids_of(ask(loaded, NEW_SUBJECT))[0] == id_of("new")
    found = ids_of(ask(loaded, QUESTIONS[0]))
    assert len(found) == 5
    assert (gone in found) != backend.deletes
    loaded.refresh()
    assert ids_of(ask(loaded, "bilby"))[0] == id_of("buried")


@on_shared_stores
def test_a_node_that_another_client_adds_is_found(other_client, retriever, cosine):
    other_client.add([make_node(id_of("new"), NEW_SUBJECT), make_node(id_of("known"), QUESTIONS[0])])

    for each in (cosine, retriever):
        assert ids_of(ask(each, NEW_SUBJECT))[0] == id_of("new")
        assert ids_of(ask(each, QUESTIONS[0]))[0] == id_of("known")
    assert id_of("new") in ids_of(ask(retriever, f"{NEW_SUBJECT} goal"))


@on_shared_stores
def test_k_nodes_come_back_after_another_client_deletes_the_best(other_client, nodes, retriever, cosine):
    passing = cosine_reference(retriever.topic_index, QUESTIONS[0], nodes, 0.5)
    gone = {*passing[:-5], *ids_of(ask(retriever, QUESTIONS[0]))} - {*passing[-5:]}

    other_client.delete_nodes(list(gone))

    assert ids_of(ask(cosine, QUESTIONS[0])) == passing[-5:]
    found = ids_of(ask(retriever, QUESTIONS[0]))
    assert len(found) == 5
    assert not gone & {*found}


@on_shared_stores
def test_a_node_that_another_client_rewrites_is_judged_by_its_new_text(other_client, retriever):
    other_client.delete_nodes([id_of(7)])
    other_client.add([make_node(id_of(7), NEW_SUBJECT)])

    assert ids_of(ask(retriever, "tag7"))[0] != id_of(7)
    assert texts_of(ask(retriever, NEW_SUBJECT))[0] == NEW_SUBJECT


@on_shared_stores
def test_a_node_that_another_client_moves_leaves_its_tenant(index, other_client, nodes, retriever):
    tenant = LDARetriever.from_defaults(
        index, topic_index=retriever.topic_index, filters=group(where("tenant", "rare"))
    )
    assert ids_of(ask(tenant, "tag25"))[0] == id_of(25)

    other_client.delete_nodes([id_of(25)])
    other_client.add([make_node(id_of(25), nodes[25].text, tenant="t1")])

    assert [hit.metadata["tenant"] for hit in ask(tenant, "tag25")] == ["rare", "rare"]


@on_shared_stores
def test_refresh_reads_what_another_client_did(other_client, nodes, retriever):
    other_client.delete_nodes([id_of(3), id_of(4)])
    other_client.add([make_node(id_of(4), BURIED_WORD), make_node(id_of("new"), NEW_SUBJECT)])

    retriever.refresh()

    assert set(retriever.topic_index.node_ids) == {*ids_of(nodes), id_of("new")} - {id_of(3)}
    assert ids_of(retriever.retrieve("bilby"))[0] == id_of(4)


@on_backends(lambda backend: backend.many_processes)
def test_another_process_writes(backend, retriever, other_process, tmp_path):
    gone = ask(retriever, QUESTIONS[0])[0].node_id

    other_process.submit(
        write_as_another_client, backend.reopen, tmp_path, [make_node(id_of("new"), NEW_SUBJECT)], [gone]
    ).result()

    assert ids_of(ask(retriever, NEW_SUBJECT))[0] == id_of("new")
    found = ids_of(ask(retriever, QUESTIONS[0]))
    assert len(found) == 5
    assert gone not in found
