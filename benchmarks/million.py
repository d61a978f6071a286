"""How time and memory grow up to a million passages: python -m benchmarks.million DATA SIZE

Each passage joins halves of two wiki-100k paragraphs, and its vector is the mean of theirs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from llama_index.core.schema import TextNode

from benchmarks import indexes
from benchmarks.process import megabytes, reset_peak
from benchmarks.retriever import in_turns, summary, timed
from llama_index_lda import LDARetriever

data, size = Path(sys.argv[1]), int(sys.argv[2])
texts, wiki_vectors = indexes.read(data, "wiki-100k/corpus")
words = [text.split() for text in texts]
halves = [(" ".join(text[: len(text) // 2]), " ".join(text[len(text) // 2 :])) for text in words]
first, second = np.random.default_rng(0).integers(len(texts), size=(2, size))
vectors = wiki_vectors[first]
vectors += wiki_vectors[second]
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
nodes = [TextNode(text=f"{halves[a][0]} {halves[b][1]}") for a, b in zip(first, second, strict=True)]
index = indexes.faiss_index(nodes, vectors)

before = reset_peak()
seconds, retriever = timed(lambda: LDARetriever.from_defaults(index, similarity_top_k=10))
peak = megabytes("VmHWM") - before
plain = index.as_retriever(similarity_top_k=10)
ours, theirs = in_turns(retriever.retrieve, plain.retrieve, indexes.questions(data, 200))
with tempfile.TemporaryDirectory() as folder:
    retriever.persist(folder)
    disk = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
print(
    f"| {size:,} | {seconds:.0f} s | {peak:,.0f} MB | {disk:.0f} MB | {summary(ours)} | {summary(theirs)} |"
)
