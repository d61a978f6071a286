import re
from pathlib import Path

import pytest
from llama_index.core import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_in(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_code_in_the_guide_and_the_readme_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "_llm", "_embed_model", "_node_parser", "_transformations", "_prompt_helper":
        monkeypatch.setattr(Settings, name, None)
    guide = {}
    for block in code_in("docs/guide.md"):
        exec(block, guide)
    assert len(guide["answer"].source_nodes) == 3
    readme = {"index": guide["index"]}
    for block in code_in("README.md"):
        exec(block, readme)
    assert readme["retriever"].retrieve(guide["question"])[0].metadata["page"] == "function"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
