import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from llama_index_lda import LDARetriever
from tests.stores.backends import on_backends
from tests.stores.corpus import FIT, group, id_of, make_node, where

BUSY = {"default", "faiss-flat", "faiss-hnsw", "faiss-map", "chroma", "qdrant", "postgres"}


@on_backends(lambda backend: backend.name in BUSY)
async def test_threads_and_tasks_query_while_another_thread_writes(backend, new_index):
    index = new_index(backend.open)
    everyone = LDARetriever.from_defaults(index, similarity_top_k=5, **FIT)
    one_tenant = LDARetriever.from_defaults(
        index, topic_index=everyone.topic_index, similarity_top_k=5, filters=group(where("tenant", "t1"))
    )
    deleted, done = [], threading.Event()

    def write():
        for turn in range(15):
            node_id = id_of(f"new{turn}")
            index.insert_nodes([make_node(node_id, f"comet orbit new{turn}", tenant=f"t{turn % 2}")])
            assert everyone.retrieve(f"new{turn}")[0].node_id == node_id
            if backend.deletes:
                index.delete_nodes([node_id], delete_from_docstore=bool(turn % 2))
                deleted.append(node_id)
            if turn == 7:
                everyone.refresh()

    def check(gone, hits):
        assert len(hits) == 5
        assert not gone & {hit.node_id for hit in hits}

    def read():
        while not done.wait(0.02):
            check(set(deleted), hits := one_tenant.retrieve("comet orbit"))
            assert {hit.metadata["tenant"] for hit in hits} == {"t1"}
            assert everyone.retrieve("tag7")[0].node_id == id_of(7)

    async def read_later(delay):
        await asyncio.sleep(delay)
        check(set(deleted), await everyone.aretrieve("comet orbit"))

    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(read) for _ in range(8)]
        try:
            await asyncio.gather(asyncio.to_thread(write), *(read_later(task / 200) for task in range(100)))
        finally:
            done.set()
    for reader in readers:
        reader.result()
