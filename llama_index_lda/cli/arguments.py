"""Arguments that the subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

PATH_HELP = (
    "a file or folder of text, Markdown, HTML, RTF, PDF or Word files "
    "(default: the Python language reference that comes with Python)"
)


def between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return whole_number


def documents_path(text: str | None) -> Path | None:
    if text == "":  # An unset shell variable must not mean "this folder".
        raise ValueError("PATH is empty. Name a file or folder, or leave it out.")
    return None if text is None else Path(text)
