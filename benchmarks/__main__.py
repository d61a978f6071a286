"""Every row of docs/performance.md: python -m benchmarks DATA [PART ...]"""

import argparse
from importlib import import_module
from pathlib import Path

PARTS = ["sampler", "retriever", "process", "reader"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="holds squad-dolly, scifact, wiki-100k and squad2-dev.jsonl.gz")
parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
arguments = parser.parse_args()
print("| what | ours | peer | ratio | target |\n|---|---|---|--:|---|")
for part in arguments.parts:
    for what, ours, peer, ratio, target in import_module(f"benchmarks.{part}").rows(arguments.data):
        print(f"| {what} | {ours} | {peer} | {ratio:.3g} | {target} |", flush=True)
