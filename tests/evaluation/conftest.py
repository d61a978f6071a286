import json

import pytest

from llama_index_lda.evaluation import Testbed, load_dataset
from llama_index_lda.reader import Reader
from tests.evaluation.samples import FACTS, FILLER


@pytest.fixture(scope="session")
def reader():
    return Reader()


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The same facts as a BEIR folder and as SQuAD rows, and the filler as dolly rows."""
    root = tmp_path_factory.mktemp("data")
    (root / "facts" / "qrels").mkdir(parents=True)
    texts = [text for text, _, _ in FACTS] + FILLER
    tables = {
        "facts/corpus": [{"_id": f"p{n}", "title": "", "text": text} for n, text in enumerate(texts)],
        "facts/queries": [
            {"_id": f"q{n}", "text": question, "metadata": {"answers": [answer]}}
            for n, (_, question, answer) in enumerate(FACTS)
        ],
        "squad": [
            {
                "id": f"q{n}",
                "title": f"Fact {n}",
                "context": text,
                "question": q,
                "answers": {"text": answers},
            }
            for n, (text, q, answers) in enumerate(
                [(FACTS[0][0], "Who painted the moon?", []), *((t, q, [a]) for t, q, a in FACTS[:2])]
            )
        ],
        "dolly": [{"instruction": "Summarise.", "context": text} for text in ["", *FILLER]],
    }
    for name, rows in tables.items():
        (root / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    judgements = "".join(f"q{n}\tp{n}\t1\n" for n in range(len(FACTS)))
    (root / "facts" / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\n" + judgements)
    return root


@pytest.fixture(scope="session")
def bed(data, cache_dir):
    return Testbed(load_dataset(data / "facts"), cache=cache_dir)
