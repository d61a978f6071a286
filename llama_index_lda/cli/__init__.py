"""The `llama-index-lda` command. Subcommands import heavy packages only when they run."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from llama_index_lda.cli import ask, evaluate, topics
from llama_index_lda.cli.terminal import PROGRAM, configure, warn


def main() -> int:
    """The entry point: `run`, with settings that suit only a process of its own."""
    status: int | None = None

    @atexit.register  # First in, so it runs after the libraries' own handlers.
    def skip_teardown() -> None:
        if status is not None:
            with suppress(OSError):  # Only a run that has reported a failure leaves any output.
                sys.stdout.flush()
            os._exit(status)

    configure()
    # Importing torch and transformers makes a million lasting objects. Left alone, Python
    # would spend seconds walking them again and again, and two more freeing them at exit.
    gc.set_threshold(1_000_000)
    status = run(sys.argv[1:])
    return status


def run(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        expected = isinstance(error, ValueError | OSError | ImportError)
        warn(f"error: {error}" if expected else f"error: {error!r}. PYTHONDEVMODE=1 shows the traceback.")
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Search documents with an LDA topic model in front of a vector store. "
        "The models run on this machine and need no API key.",
        epilog=f'Try: {PROGRAM} ask "{ask.EXAMPLE}"',
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {version(PROGRAM)}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (ask, topics, evaluate):
        command.add_parser(subparsers)
    return parser
