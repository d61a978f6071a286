"""The real models, loaded once for all tests."""

from functools import cache

from llama_index_lda.embedding import load_embedding
from llama_index_lda.reader import Reader

load_embedding_once = cache(load_embedding)
load_reader_once = cache(Reader)
