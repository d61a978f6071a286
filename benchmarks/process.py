"""Cold start and memory, each measured in a new process. Reads Linux's /proc."""

import gc
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SIZE, VECTOR_MEGABYTES = 100_000, 100_000 * 384 * 4 / 1e6


def rows(data: Path) -> Iterator[tuple[str, str, str, float, str]]:
    with tempfile.TemporaryDirectory() as folder:
        fitted, served = (in_new_process(job, data, folder) for job in ("fit", "serve"))
        disk = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
    core, steps = served["core"], served["steps"]
    more = sum(steps.values())
    parts = ", ".join(f"{step} {seconds:.2f}" for step, seconds in steps.items())
    yield (
        "cold start, 100,000 ÷ importing llama_index.core",
        f"{more:.2f} s more ({parts})",
        f"{core:.2f} s",
        more / core,
        "1 s more",
    )
    for what, megabytes, target in (
        ("peak of a fit", fitted["peak"], 4),
        ("serving", served["held"], 1),
        ("disk", disk, 1),
    ):
        ratio = megabytes / VECTOR_MEGABYTES
        yield (
            f"{what}, 100,000 ÷ the vectors",
            f"{megabytes:.0f} MB",
            f"{VECTOR_MEGABYTES:.0f} MB",
            ratio,
            f"at most {target}",
        )


def in_new_process(*arguments: object) -> dict:
    return json.loads(
        subprocess.check_output([sys.executable, "-m", "benchmarks.process", *map(str, arguments)])
    )


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def reset_peak() -> float:
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    return megabytes("VmRSS")


def measure(job: str, data: Path, folder: str) -> dict:
    start = time.perf_counter()
    import llama_index.core  # noqa: F401

    core = time.perf_counter() - start
    from benchmarks import indexes

    nodes, vectors = indexes.passages(data, SIZE)
    index, queries = indexes.faiss_index(nodes, vectors), indexes.questions(data, 200)
    gc.collect()
    times = [time.perf_counter()]
    from llama_index_lda import LDARetriever

    times.append(time.perf_counter())
    before = reset_peak()
    times.append(time.perf_counter())
    retriever = (
        LDARetriever.from_defaults(index) if job == "fit" else LDARetriever.from_persist_dir(folder, index)
    )
    times.append(time.perf_counter())
    retriever.retrieve(queries[0])
    steps = {
        "import": times[1] - times[0],
        "load": times[3] - times[2],
        "answer": time.perf_counter() - times[3],
    }
    for query in queries:
        retriever.retrieve(query)
    memory = {"peak": megabytes("VmHWM") - before, "held": megabytes("VmRSS") - before}
    if job == "fit":
        retriever.persist(folder)
    return {"core": core, "steps": steps, **memory}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]), sys.argv[3])))
