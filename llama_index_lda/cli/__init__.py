"""The `llama-index-lda` command. Subcommands import heavy packages only when they run."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from llama_index_lda.cli import ask, topics
from llama_index_lda.cli.terminal import PROGRAM, configure, warn


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    configure()
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ImportError) as error:
        warn(f"error: {error}")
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
    for command in (ask, topics):
        command.add_parser(subparsers)
    return parser
