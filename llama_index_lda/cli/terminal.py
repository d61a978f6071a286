"""How the command speaks: results on stdout, all else on stderr, and nothing that a pipe did not ask for."""

import io
import logging
import os
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Mapping

PROGRAM = "llama-index-lda"

_NAMED_FILES = 20
# Control codes other than tab and newline, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def configure() -> None:
    """Call this before the libraries are imported, which is when they read their settings."""
    logging.disable(logging.ERROR)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if not show_progress():
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def show_progress() -> bool:
    return sys.stderr.isatty() and sys.stdout.isatty()


def printable(text: str) -> str:
    """The text with every code that a terminal would obey replaced by a visible mark."""
    return _CONTROL.sub("\ufffd", text.replace("\f", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def wrap(text: str, indent: int) -> str:
    """Fit the text to the terminal, keeping its own line breaks."""
    width, margin = min(shutil.get_terminal_size().columns, 100), " " * indent
    return "\n".join(
        textwrap.fill(line, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)
        for line in printable(text).splitlines()
    )


def bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def status(message: str) -> None:
    if show_progress():
        print(one_line(message), file=sys.stderr)


def warn(message: str) -> None:
    print(f"{PROGRAM}: {one_line(message)}", file=sys.stderr)


def warn_skipped(skipped: Mapping[str, str]) -> None:
    for name, reason in list(skipped.items())[:_NAMED_FILES]:
        warn(f"skipped {name}: {reason}")
    if len(skipped) > _NAMED_FILES:
        warn(f"skipped {len(skipped) - _NAMED_FILES} more files; --json lists them all")
