"""Every table of docs/quality.md: python -m benchmarks.quality DATA [PART ...]"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from llama_index.core.postprocessor import SimilarityPostprocessor
from llama_index.core.retrievers import BaseRetriever

from benchmarks import cases, indexes
from llama_index_lda import LDARetriever
from llama_index_lda.evaluation import Dataset, Testbed, evaluate_retrieval, load_dataset
from llama_index_lda.evaluation.metrics import ndcg
from llama_index_lda.evaluation.report import difference, table

SMALL_SETS = ["cranfield", "scifact", "nq-oracle", "squad-dolly"]
FUSIONS, SEEDS = ["rrf", "relative"], (1, 2, 3)
E5, MPNET = "intfloat/e5-small-v2", "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def load(name: str, with_wiki: bool = False) -> Dataset:
    return load_dataset(arguments.data / name, add=[arguments.data / "wiki-100k"] * with_wiki, limit=1000)


def six_sets() -> Iterator[str]:
    runs = []
    for name, with_wiki in [
        *((name, False) for name in SMALL_SETS),
        *((name, True) for name in SMALL_SETS[2:]),
    ]:
        bed = testbed(load(name, with_wiki))
        # With topics off, the seed changes nothing.
        once = evaluate_retrieval(bed, ["dense", "bm25", *FUSIONS, "no-topics"]).records
        seeded = evaluate_retrieval(bed, ["default", *["postprocessor"] * (not with_wiki)], SEEDS).records
        runs.append(pd.concat([once, seeded]).assign(set=name + " + wiki-100k" * with_wiki))
    records = pd.concat(runs)
    for half in "even", "odd":
        yield by_set(records[records.half == half], "ndcg", f"nDCG@10, {half} half")
    yield by_set(records, "ndcg", "nDCG@10")
    yield table([margins(name, rows) for name, rows in records.groupby("set", sort=False)])
    default = records[records.arm == "default"]
    yield by_set(default.assign(arm=default.seed.map("seed {}".format)), "ndcg", "nDCG@10", digits=2)
    yield by_set(records[records.arm == "default"], "searched", "% scored by the store")
    found = (
        records.groupby(["arm", "seed"], sort=False).no_shared_word.sum().groupby("arm", sort=False).mean()
    )
    yield table([{"found with no shared word": "six sets", **found.drop("postprocessor")}])


def by_set(records: pd.DataFrame, measure: str, title: str, digits: int = 1) -> str:
    means = records.pivot_table(measure, "set", "arm", sort=False)
    means.loc["mean"] = means.mean(skipna=False)
    return table(
        [{title: name, **row.dropna().map(f"{{:.{digits}f}}".format)} for name, row in means.iterrows()]
    )


def margins(name: str, records: pd.DataFrame) -> dict[str, object]:
    by_arm = dict(iter(records.groupby("arm", sort=False)))
    fusion = max((by_arm[arm] for arm in FUSIONS), key=lambda rows: rows.ndcg.mean())
    peers = {"dense": by_arm["dense"], "the better fusion": fusion}
    return {"default": name} | {
        f"less {peer}": difference(by_arm["default"], rows, "ndcg") for peer, rows in peers.items()
    }


def compared(name: str, *beds: Testbed) -> dict[str, object]:
    runs = [evaluate_retrieval(bed, ["dense", *FUSIONS, "default"]).records for bed in beds]
    records = pd.concat(run.assign(question_id=f"{i} " + run.question_id) for i, run in enumerate(runs))
    means, gains = records.groupby("arm", sort=False).ndcg.mean(), margins(name, records)
    return {"case": gains.pop("default"), "questions": records.question_id.nunique(), **means, **gains}


def other_embedders() -> Iterator[str]:
    squad = load("squad-dolly")
    runs = [
        ("scifact, e5-small-v2", load("scifact"), E5),
        ("squad-dolly, e5-small-v2", squad, E5),
        ("cranfield, mpnet", load("cranfield"), MPNET),
        ("nq-oracle, mpnet", load("nq-oracle"), MPNET),
        ("squad-dolly cut to 2,000, German questions", cases.in_german(squad).cut_to(2000), MULTILINGUAL),
    ]
    yield table(compared(name, testbed(data, model)) for name, data, model in runs)


def other_corpora() -> Iterator[str]:
    sets = {name: load(name) for name in ("cranfield", "nq-oracle", "squad-dolly")}
    rows = [
        compared(f"{name}, {size} nodes", *(testbed(cases.small(data, size, draw)) for draw in range(draws)))
        for size, draws in ((20, 12), (200, 4))
        for name, data in sets.items()
    ]
    rows.append(compared("squad-dolly, 1,024-token chunks", testbed(cases.long_chunks(sets["squad-dolly"]))))
    rows.append(compared("source code", testbed(cases.source_code())))
    rows += [compared(f"{name}, mistyped", testbed(cases.mistyped(data))) for name, data in sets.items()]
    yield table(rows)


def fit_sizes() -> Iterator[str]:
    """On the two sets where topics move the ranking."""
    options = {f"{count} sweeps": {"sweeps": count} for count in (15, 240)} | {"1 chain": {"chains": 1}}
    runs = [
        evaluate_retrieval(testbed(load(name)), ["default"], options=options).records.assign(set=name)
        for name in SMALL_SETS[:2]
    ]
    yield by_set(pd.concat(runs), "ndcg", "nDCG@10")


def live_index() -> Iterator[str]:
    bed = testbed(load("squad-dolly"))
    order = np.random.default_rng(0).permutation(len(bed.nodes))
    old, new = order[: len(order) // 2], order[len(order) // 2 :]
    index = indexes.faiss_index([bed.nodes[row] for row in old], bed.vectors[old])
    grown = LDARetriever.from_defaults(index, similarity_top_k=10)
    for batch in np.array_split(new, 40):
        index.insert_nodes(
            [bed.nodes[i].model_copy(update={"embedding": bed.vectors[i].tolist()}) for i in batch]
        )
    rows = [
        {
            "case": "half of squad-dolly, then inserts",
            "nDCG@10": score(grown, bed),
            "fitted alone": score(bed.retriever(10), bed),
        }
    ]

    whole, shared, alone = testbed(load("squad-dolly", with_wiki=True)), [], []
    answering = sorted({passage for question in bed.data.questions for passage in question.relevant})
    for draw in range(5):
        own = set(random.Random(draw).sample(answering, len(whole.nodes) // 1000))
        asked = [question for question in bed.data.questions if own >= question.relevant.keys()]
        tenant = testbed(replace(bed.data, passages=[bed.passages[i] for i in sorted(own)], questions=asked))
        shared.append(score(whole.retriever(10, node_ids=sorted(own)), tenant))
        alone.append(score(tenant.retriever(10), tenant))
    rows.append(
        {
            "case": "a tenant with 0.1% of the nodes",
            "nDCG@10": np.mean(shared),
            "fitted alone": np.mean(alone),
        }
    )
    yield table(rows)


def cut_off() -> Iterator[str]:
    bed, asker = testbed(load("cranfield")), testbed(load("nq-oracle"))
    queries, keep = asker.queries(asker.data.questions), SimilarityPostprocessor(similarity_cutoff=0.4)
    arms = {"dense": bed.index.as_retriever(similarity_top_k=10), "default": bed.retriever(10)}
    kept = {
        name: sum(bool(keep.postprocess_nodes(arm.retrieve(q))) for q in queries)
        for name, arm in arms.items()
    }
    yield table([{"nq-oracle's questions on cranfield": "with a score of 0.4 or more", **kept}])


def score(retriever: BaseRetriever, bed: Testbed) -> float:
    pairs = zip(bed.queries(bed.data.questions), bed.data.questions, strict=True)
    return 100 * np.mean(
        [ndcg([hit.node_id for hit in retriever.retrieve(query)], q.relevant) for query, q in pairs]
    )


PARTS = {
    part.__name__: part for part in (six_sets, other_embedders, other_corpora, fit_sizes, live_index, cut_off)
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help=f"holds {', '.join(SMALL_SETS)} and wiki-100k in the BEIR layout")
parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)}")
parser.add_argument("--cache", type=Path, help="where embeddings are kept between runs")
arguments = parser.parse_args()
testbed = partial(Testbed, cache=arguments.cache)
for part in arguments.parts:
    for markdown in PARTS[part]():
        print(markdown, end="\n\n", flush=True)
