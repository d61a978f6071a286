"""The text of one file, or the reason why it has none."""

import io
import pydoc_data.topics
import re
import unicodedata
from pathlib import Path

from llama_index_lda.extras import needs_extra

PYTHON_REFERENCE = Path(pydoc_data.topics.__file__)
MAX_FILE_BYTES = 500 * 10**6
OWN_PAGE = '<meta name="generator" content="llama-index-lda">'

_NOT_READABLE = "it is not a text, Markdown, HTML, RTF, PDF or Word (.docx) file"
# These decode as text, but most of that text is drawing commands or base64.
_ENCODED_FORMATS = {".eml", ".eps", ".ipynb", ".mbox", ".mht", ".mhtml", ".pem", ".ps", ".svg"}
_BINARY_BYTES = re.compile("[\x00-\x06]")
# PDFs yield these for glyphs that have no character, and tokenizers refuse a lone surrogate.
_NOT_CHARACTERS = re.compile("[\x00\ud800-\udfff]")

Part = tuple[str, str]


class UnreadableFile(ValueError):
    """The message completes the sentence "The file was skipped because ..."."""


def read_parts(file: Path) -> list[Part]:
    """The file's (label, text) parts: one for each page of a PDF, and otherwise one with no label."""
    try:
        parts = [(label, _normalize(text)) for label, text in _extract(file)]
    except OSError as error:
        raise UnreadableFile(f"it cannot be opened ({error.strerror})") from error
    if not any(text for _, text in parts):
        is_pdf = file.suffix.lower() == ".pdf"
        raise UnreadableFile("it holds no text; a scan needs OCR first" if is_pdf else "it holds no text")
    return parts


def is_own_page(file: Path) -> bool:
    with file.open("rb") as stream:
        return OWN_PAGE.encode() in stream.read(200)


def _extract(file: Path) -> list[Part]:
    if file == PYTHON_REFERENCE:
        return _python_reference()
    if file.is_dir():
        raise UnreadableFile("it is a link to a folder, or a folder that cannot be listed")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableFile(f"it is larger than {MAX_FILE_BYTES // 10**6} MB")
    suffix = file.suffix.lower()
    if suffix in _ENCODED_FORMATS or not file.is_file():
        raise UnreadableFile(_NOT_READABLE)
    if suffix in (".pdf", ".docx", ".rtf"):
        return _parse(file, suffix)
    text = _decode(file.read_bytes())
    if suffix in (".html", ".htm", ".xhtml"):
        if is_own_page(file):
            raise UnreadableFile("it is a page of topics that this program wrote")
        with needs_extra("files"):
            from bs4 import BeautifulSoup
        text = BeautifulSoup(text, "html.parser").get_text(" ")
    return [("", text)]


def _python_reference() -> list[Part]:
    """Its sections, less those that a longer one repeats, as "compound" repeats "if" and "while"."""
    sections: list[Part] = []
    seen: set[str] = set()
    for name, text in sorted(pydoc_data.topics.topics.items(), key=lambda section: -len(section[1])):
        lines = set(text.splitlines())
        if len(lines - seen) > len(lines) / 2:
            sections.append((name, text))
            seen |= lines
    return sorted(sections)


def _parse(file: Path, suffix: str) -> list[Part]:
    with needs_extra("files"):
        import docx2txt  # noqa: F401  DocxReader imports it late, where its absence would look like damage.
        from llama_index.readers.file import DocxReader, PDFReader, RTFReader

    reader = {".pdf": PDFReader, ".docx": DocxReader, ".rtf": RTFReader}[suffix]()
    file.open("rb").close()  # PDFReader would hide a denied permission inside its own error.
    try:
        documents = reader.load_data(file)
    except Exception as error:  # The parsers have no common error type.
        raise UnreadableFile(f"it is damaged, locked by a password, or not a {suffix} file") from error
    return [
        (f"page {number}" if suffix == ".pdf" else "", document.text)
        for number, document in enumerate(documents, start=1)
    ]


def _decode(data: bytes) -> str:
    with needs_extra("files"):
        import webencodings

    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        if b"\0" in data:
            raise UnreadableFile(_NOT_READABLE) from error
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableFile(f"line {line} is not UTF-8; save the file as UTF-8") from error
    if _BINARY_BYTES.search(text):
        raise UnreadableFile(f"{_NOT_READABLE}; if it is text, save it as UTF-8")
    return text


def _normalize(text: str) -> str:
    text = io.StringIO(_NOT_CHARACTERS.sub("", text), newline=None).read()
    return unicodedata.normalize("NFC", text).strip()
