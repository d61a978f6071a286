"""What shows only when the command is a process of its own."""

import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress
from importlib.metadata import version

import pytest

COMMAND = [sys.executable, "-m", "llama_index_lda"]


def run_without(modules, *arguments):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"
    code = f"{hide}; from llama_index_lda.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("option", "expected"),
    [("--help", r"ask .*topics .*eval"), ("--version", re.escape(version("llama-index-lda")))],
)
def test_help_and_version_load_no_heavy_package(option, expected):
    result = run_without(["llama_index", "numba", "numpy", "torch"], option)
    assert result.returncode == 0
    assert re.search(expected, result.stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [(["faiss", "torch"], ["ask", "Why?"], "ask"), (["plotly"], ["topics", "--html", "map.html"], "plot")],
)
def test_a_missing_extra_is_named_without_a_traceback(missing, arguments, extra):
    result = run_without(missing, *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert f'pip install ".[{extra}]"' in line


def test_only_the_arms_that_use_bm25_ask_for_it():
    code = (
        "import sys; sys.modules['llama_index.retrievers.bm25'] = None;"
        "from llama_index_lda.evaluation.arms import arm_options;"
        "print(*arm_options(['dense'], None)); arm_options(['rrf'], None)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "dense\n"
    assert "pip install --no-deps llama-index-retrievers-bm25" in result.stderr


def test_a_pipe_gets_the_result_and_no_chatter_even_in_ascii(office, tmp_path):
    result = subprocess.run(
        [*COMMAND, "ask", office, "Where is the office?", "--cache-dir", tmp_path / "cache"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0
    assert result.stdout.splitlines()[0] == r"Z\xfcrich"
    [line] = result.stderr.splitlines()
    assert line.startswith("llama-index-lda: skipped broken.pdf")


def test_a_terminal_sees_progress(office):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    screen = b""
    with subprocess.Popen(
        [*COMMAND, "topics", office / "lease.txt"], stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0
    assert re.search(rb"Reading.*Fitting topics.*NPMI", screen, re.DOTALL)


def test_a_pipe_that_is_closed_early_is_no_error(office):
    arguments = [*COMMAND, "topics", office / "lease.txt"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
