"""Small real files of each format."""

import zipfile

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


def write_pdf(file, *pages):
    with rc_context({"pdf.use14corefonts": True}), PdfPages(file) as pdf:
        for text in pages:
            figure = Figure(figsize=(12, 2))
            figure.text(0.05, 0.5, text)
            pdf.savefig(figure)


def write_docx(file, *paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        )


def write_office(folder):
    """One fact in each format, and one file that cannot be read."""
    folder.mkdir()
    (folder / "lease.txt").write_bytes(
        "The office is in Zürich.\r\n\r\nThe lease   ends on 30\r\nJune 2031.\r\n".encode("utf-8-sig")
    )
    (folder / "kitchen.md").write_text("# Kitchen\n\nThe coffee machine is descaled every **Friday**.\n")
    write_pdf(
        folder / "travel.pdf", "Trains are booked in second class.", "Hotels may cost 140 euros a night."
    )
    write_docx(folder / "network.docx", "The wireless network is called Aurora.")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 and then nothing")
    return folder
