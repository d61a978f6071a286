import os
import random
import unicodedata

import pypdf
import pytest
from llama_index.core.schema import MetadataMode
from tokenizers import Tokenizer

from llama_index_lda import documents
from llama_index_lda.documents import PYTHON_REFERENCE, formats, read_documents, source_of
from llama_index_lda.embedding import DEFAULT_EMBEDDER
from tests.cli.samples import write_docx, write_pdf

TEXT = "# Café\n\nThe café opens at nine.\nIt costs 3 € to sit down."


def texts(path):
    return [node.text for node in read_documents(path).nodes]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        f"\n\n{TEXT}\n\n".encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
    ],
    ids=["clean", "bom", "utf-16", "bom-crlf", "cr", "blank-lines", "decomposed"],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "notes.md").write_bytes(data)
    assert texts(tmp_path) == [TEXT]


def test_each_format_gives_its_text_and_its_source(tmp_path):
    (tmp_path / "sub").mkdir()
    write_pdf(tmp_path / "sub" / "A.PDF", "First page.", "", "Third page.")
    write_docx(tmp_path / "b.docx", "One paragraph.", "Another.")
    (tmp_path / "c.html").write_text("<style>p {}</style><script>run()</script><p>Fish &amp; chips.</p>")
    (tmp_path / "d.rtf").write_text(r"{\rtf1\ansi Caf\'e9 {\b bold}.}")
    (tmp_path / "README").write_text("No suffix.")
    assert {source_of(node): node.text for node in read_documents(tmp_path).nodes} == {
        "sub/A.PDF, page 1": "First page.",
        "sub/A.PDF, page 3": "Third page.",
        "b.docx": "One paragraph.\n\nAnother.",
        "c.html": "Fish & chips.",
        "d.rtf": "Café bold.",
        "README": "No suffix.",
    }


def write_locked_pdf(file):
    write_pdf(file, "Secret.")
    writer = pypdf.PdfWriter(clone_from=file)
    writer.encrypt("password")
    writer.write(file)


UNREADABLE = {
    "cut.pdf": (b"%PDF-1.7 and then nothing", "damaged"),
    "fake.docx": (b"plain text", "damaged"),
    "locked.pdf": (write_locked_pdf, "password"),
    "scan.pdf": (lambda file: write_pdf(file, ""), "OCR"),
    "noise.txt": (random.Random(0).randbytes(4096), "not a text"),
    "zeros.bin": (b"header" + bytes(64), "not a text"),
    "no-bom.txt": ("Plain words".encode("utf-16-le"), "save it as UTF-8"),
    "windows.txt": (TEXT.encode("cp1252"), "line 1 is not UTF-8"),
    "logo.svg": (b'<svg><path d="M0 0L1 1"/></svg>', "not a text"),
    "blank.txt": (b" \r\n", "no text"),
    "dangling.txt": (lambda file: file.symlink_to("gone"), "cannot be opened"),
    "loop": (lambda file: file.symlink_to(file.parent), "link to a folder"),
    "pipe": (os.mkfifo, "not a text"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_named_and_never_indexed(tmp_path, name):
    content, reason = UNREADABLE[name]
    (tmp_path / "good.txt").write_text("Good text.")
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    result = read_documents(tmp_path)
    assert [node.text for node in result.nodes] == ["Good text."]
    assert list(result.skipped) == [name]
    assert reason in result.skipped[name]


def test_a_path_with_nothing_to_read_says_why(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        read_documents(tmp_path / "missing")
    with pytest.raises(ValueError, match="has no files"):
        read_documents(tmp_path)
    (tmp_path / "cut.pdf").write_bytes(b"%PDF")
    with pytest.raises(ValueError, match=r"cut\.pdf: it is damaged"):
        read_documents(tmp_path)


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "small.txt").write_text("Small.")
    with (tmp_path / "film.mp4").open("wb") as sparse_file:
        sparse_file.truncate(formats.MAX_FILE_BYTES + 1)
    assert "larger than" in read_documents(tmp_path).skipped["film.mp4"]
    monkeypatch.setattr(documents, "MAX_FILES", 1)
    with pytest.raises(ValueError, match="subfolders"):
        read_documents(tmp_path)


def test_hidden_and_generated_files_are_left_out_even_inside_a_hidden_folder(tmp_path):
    root = tmp_path / ".notes"
    for name in ["kept.txt", ".env", ".git/config", "node_modules/a.js", "venv/pyvenv.cfg", "venv/lib/a.py"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    assert texts(root) == ["kept.txt"]


def test_file_names_are_not_embedded(tmp_path):
    (tmp_path / "salaries.txt").write_text("Only this.")
    [node] = read_documents(tmp_path).nodes
    assert node.get_content(MetadataMode.EMBED) == "Only this."


def test_passages_fit_the_embedder_and_lose_no_text(tmp_path):
    words = [f"w{number}x" for number in range(2000)]
    (tmp_path / "no-stops.txt").write_text(" ".join(words))
    (tmp_path / "chinese.txt").write_text("春眠不觉晓" * 400, "utf-8")
    (tmp_path / "one-word.txt").write_text("ab/" * 2000)
    nodes = read_documents(tmp_path).nodes + read_documents(PYTHON_REFERENCE).nodes
    tokenizer = Tokenizer.from_pretrained(DEFAULT_EMBEDDER)
    tokenizer.no_truncation()
    assert max(len(tokenizer.encode(node.text)) for node in nodes) <= 256
    assert set(words) <= {word for node in nodes for word in node.text.split()}
    assert len({node.node_id for node in nodes}) == len(nodes)


def test_the_python_reference_says_each_thing_once():
    text = " ".join(word for _, section in formats.read_parts(PYTHON_REFERENCE) for word in section.split())
    for sentence in ('The "if" statement is used for conditional', "Assert statements are a convenient way"):
        assert text.count(sentence) == 1
