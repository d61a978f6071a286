import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.themes import MARKUP, THEMES, themed_nodes


@pytest.fixture
def themed(tmp_path):
    folder = tmp_path / "<b>notes"
    folder.mkdir()
    for node in themed_nodes():
        prefix = f"{MARKUP} " if node.node_id.startswith("law") else ""
        (folder / f"<i>{node.node_id}.txt").write_text(prefix + node.text)
    return folder


def test_it_lists_the_planted_topics_in_whole_words(command, themed):
    result = json.loads(command("topics", themed, "-n", 3, "--json").out)
    assert result["total"] == 100
    assert sum(topic["share"] for topic in result["topics"]) == pytest.approx(1)
    sport = result["topics"][0]
    assert set(sport["words"][:8]) == set(THEMES["sport"])
    assert sport["npmi"] > 0.2
    assert sport["passage"] == (themed / sport["source"]).read_text()
    assert {topic["source"].partition("-")[0] for topic in result["topics"]} == {
        f"<i>{name}" for name in THEMES
    }

    text = command("topics", themed, "-n", 3).out
    assert text.startswith(f"3 topics in 100 passages\n\n 1. {', '.join(sport['words'])}\n")
    assert f"{sport['share']:.1%} of the text, NPMI {sport['npmi']:.2f}. From {sport['source']}" in text


@pytest.mark.parametrize("count", [2, 50])
def test_one_passage_is_enough_for_a_page(command, office, tmp_path, count):
    result = command("topics", office / "lease.txt", "-n", count, "--html", tmp_path / "map.html")
    assert result.status == 0, result.err
    assert "Zürich" in (tmp_path / "map.html").read_text("utf-8")


def test_text_with_no_words_is_refused(command, tmp_path):
    (tmp_path / "smile.txt").write_text("🙂 ...", "utf-8")
    result = command("topics", tmp_path)
    assert result.status == 1
    assert "has no words" in result.err


def test_the_page_replaces_only_its_own_kind_and_is_not_read_back(command, office):
    notes = (office / "kitchen.md").read_text()
    assert "exists" in command("topics", office, "--html", office / "kitchen.md").err
    assert (office / "kitchen.md").read_text() == notes
    assert "folder that exists" in command("topics", office, "--html", office / "no" / "map.html").err
    first, second = (command("topics", office, "--html", office / "map.html") for _ in range(2))
    assert (second.status, second.out) == (0, first.out)


def test_the_page_works_offline_in_a_browser_and_keeps_text_as_text(command, themed, tmp_path):
    file = tmp_path / "map.html"
    topics = json.loads(command("topics", themed, "-n", 3, "--html", file, "--json").out)["topics"]
    law = next(rank for rank, topic in enumerate(topics) if "law" in topic["source"])
    chromium = shutil.which("chromium")
    assert chromium, "This test needs chromium on PATH."

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(file.as_uri())

        circles = page.locator("#map .point")
        expect(circles).to_have_count(3)
        circles.nth(law).hover(force=True)
        expect(page.locator("#map .hovertext")).to_contain_text(MARKUP)
        page.locator("nav a").nth(law).click()
        section = page.locator("section:target")
        expect(section.locator("blockquote").first).to_have_text(topics[law]["passage"])
        expect(section.locator("summary").first).to_have_text(topics[law]["source"])
        expect(section.locator("li")).to_have_text(topics[law]["words"])
        assert page.locator("h1").inner_text() == page.title() == "Topics of <b>notes"
        assert page.locator("img, b, i").count() == 0
        assert (requests, errors) == ([file.as_uri()], [])
