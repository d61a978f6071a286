"""Pictures of a topic model and of a search. Each function returns a matplotlib figure."""

from llama_index_lda.plots.question import plot_question_path
from llama_index_lda.plots.topics import plot_convergence, plot_top_words

__all__ = ["plot_convergence", "plot_question_path", "plot_top_words"]
