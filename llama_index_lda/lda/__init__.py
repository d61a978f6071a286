"""Latent Dirichlet allocation by collapsed Gibbs sampling: arrays in, arrays out."""

from llama_index_lda.lda.model import GibbsLDA

__all__ = ["GibbsLDA"]
