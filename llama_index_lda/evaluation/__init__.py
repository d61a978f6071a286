"""The evaluation harness: the thesis's experiment, question answering, and retrieval."""

from llama_index_lda.extras import needs_extra

with needs_extra("eval"):
    from llama_index_lda.evaluation.arms import ARMS
    from llama_index_lda.evaluation.data import Dataset, Passage, load_dataset
    from llama_index_lda.evaluation.qa import evaluate_qa
    from llama_index_lda.evaluation.questions import Question
    from llama_index_lda.evaluation.report import Report
    from llama_index_lda.evaluation.retrieval import evaluate_retrieval
    from llama_index_lda.evaluation.testbed import Testbed
    from llama_index_lda.evaluation.thesis import evaluate_thesis
    from llama_index_lda.evaluation.thesis_plan import ThesisSettings
    from llama_index_lda.evaluation.tuning import tune

__all__ = [
    "ARMS",
    "Dataset",
    "Passage",
    "Question",
    "Report",
    "Testbed",
    "ThesisSettings",
    "evaluate_qa",
    "evaluate_retrieval",
    "evaluate_thesis",
    "load_dataset",
    "tune",
]
