import json
from types import SimpleNamespace

import pytest

from llama_index_lda import cli, embedding, reader
from tests.cli.models import load_embedding_once, load_reader_once
from tests.cli.samples import write_office


@pytest.fixture
def office(tmp_path):
    return write_office(tmp_path / "office")


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs the command in this process, which has the models loaded already."""
    monkeypatch.setattr(embedding, "load_embedding", load_embedding_once)
    monkeypatch.setattr(reader, "Reader", load_reader_once)

    def run(*arguments):
        try:
            status = cli.run(list(map(str, arguments)))
        except SystemExit as exit_:
            status = exit_.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def ask(command, tmp_path):
    def run(path, question, *options):
        result = command("ask", path, "--json", "--cache-dir", tmp_path / "cache", question, *options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run
