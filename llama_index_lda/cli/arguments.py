"""Arguments that the subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path


def add_path(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        type=_path,
        help="a file or folder of text, Markdown, HTML, RTF, PDF or Word files "
        "(default: the Python language reference that comes with Python)",
    )


def between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return whole_number


def _path(text: str) -> Path:
    if not text:  # An unset shell variable must not mean "this folder".
        raise argparse.ArgumentTypeError("is empty")
    return Path(text)
