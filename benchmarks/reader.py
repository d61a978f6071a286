"""`Reader` beside a plain float32 transformers loop. Run it as `python -m benchmarks.reader DATA`."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import perf_counter

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from llama_index_lda.evaluation import load_dataset
from llama_index_lda.reader import DEFAULT_READER, OVERLAP, WINDOW, Reader

Pairs = Sequence[tuple[str, str]]

ROUNDS, PASSAGES_A_ROUND = 4, 10


def rows(data: Path) -> Iterator[tuple[str, str, str, float, str]]:
    """(what, ours, the plain loop's, how many times faster ours is, target)."""
    total = ROUNDS * PASSAGES_A_ROUND
    squad = load_dataset(data / "squad2-dev.jsonl.gz", limit=total, shuffle=0)
    pairs = [(q.text, squad.by_id[passage].text) for q in squad.questions for passage in q.relevant]
    reader, plain = Reader(), plain_loop()
    seconds = {reader.read: 0.0, plain: 0.0}
    for read in seconds:
        read(pairs[:1])
    # In turns, so that a machine whose speed drifts treats the two alike.
    for start in range(0, total, PASSAGES_A_ROUND):
        for read in seconds:
            began = perf_counter()
            read(pairs[start : start + PASSAGES_A_ROUND])
            seconds[read] += perf_counter() - began
    ours, theirs = (total / spent for spent in seconds.values())
    what = f"Reader in {reader.precision}, {total} SQuAD paragraphs, {torch.get_num_threads()} threads"
    yield what, f"{ours:.1f} passages/s", f"{theirs:.1f} passages/s (float32 loop)", ours / theirs, "≥ 2×"


def plain_loop() -> Callable[[Pairs], object]:
    """One passage at a time, in the same windows, with the cheapest decoding."""
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_READER)
    model = AutoModelForQuestionAnswering.from_pretrained(DEFAULT_READER, dtype=torch.float32)

    @torch.inference_mode()
    def span(question: str, passage: str) -> object:
        windows = tokenizer(
            question,
            passage,
            truncation="only_second",
            max_length=WINDOW,
            stride=OVERLAP,
            return_overflowing_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        output = model(windows.input_ids, windows.attention_mask)
        return output.start_logits.argmax(), output.end_logits.argmax()

    return lambda pairs: [span(*pair) for pair in pairs]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the folder that holds squad2-dev.jsonl.gz")
    for what, ours, peer, ratio, target in rows(parser.parse_args().data):
        print(f"| {what} | {ours} | {peer} | {ratio:.1f}× | {target} |")
