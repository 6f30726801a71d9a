"""The page in a real browser: Chromium on the PATH, or the one that OP1LEAN_BROWSER names."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from op1lean_core import load_study
from op1lean_core.cli import main
from op1lean_core.tests.helpers import call, copy_runs

pytestmark = pytest.mark.browser
TABLES = [table for study in load_study("followups").lineage for table in study.tables()]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = copy_runs(tmp_path_factory.mktemp("page"), *(f"handover-tied-s{seed}" for seed in range(5)))
    copy_runs(folder, "handover-s0", "handover-s1", "handover-slot-s0", "control-s0")
    copy_runs(folder / "followups", "readout-clean-s0", "readout-clean-s1", "newline-mask-s0")
    (folder / "handover-s0.safetensors").rename(folder / "<img src=x>.safetensors")
    with pytest.raises(SystemExit, match="0"):
        main(["report", "--store", str(folder), "--followups", "--out", str(folder / "page.html")])
    return folder


@pytest.fixture(scope="module")
def opened(store):
    from playwright.sync_api import sync_playwright

    def open_page(width, **options):
        page, requests = browser.new_page(offline=True, viewport={"width": width, "height": 800}, **options), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((store / "page.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        return page

    with sync_playwright() as playwright:
        path = os.environ.get("OP1LEAN_BROWSER") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path)
        yield open_page


@pytest.mark.parametrize("width", [390, 720])
def test_on_a_small_screen_figure_text_is_legible_and_claims_are_in_view(opened, width):
    page = opened(width)
    sizes = page.evaluate(
        """[...document.querySelectorAll("svg text")].filter(text => text.getClientRects().length).map(text => {
            const m = text.getScreenCTM();
            return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(m.a, m.b);
        })"""
    )
    assert (len(sizes) > 300, min(sizes) >= 10) == (True, True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    edges = page.evaluate(
        """[...document.querySelectorAll("[data-verdict], [data-column=published]")]
            .map(cell => cell.getBoundingClientRect().right)"""
    )
    assert 0 < max(edges) <= width


@pytest.mark.parametrize("width", [390, 1300])
def test_no_figure_text_is_clipped_and_the_contents_and_a_tables_header_stay_in_view(opened, width):
    page = opened(width)
    clipped = page.evaluate(
        """[...document.querySelectorAll("svg text")].filter(text => {
            const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
            return own.width && (own.left < frame.left - 1 || own.right > frame.right + 1);
        }).map(text => text.textContent)"""
    )
    assert clipped == []
    table = page.locator("#table-E6-colors")
    table.locator("summary").click()
    table.locator("tr").last.scroll_into_view_if_needed()
    assert page.locator("nav").bounding_box()["y"] == 0
    assert table.locator("th").first.bounding_box()["y"] == pytest.approx(
        table.locator(".scroll").bounding_box()["y"], abs=2
    )


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_the_page_and_its_figures_follow_dark_mode(opened, scheme, dark):
    page = opened(1300, color_scheme=scheme)

    def bright(selector, style):
        color = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{style}")
        return int(color.removeprefix("rgb(").split(",")[0]) > 128

    assert [bright("body", "backgroundColor"), bright(".wide svg > g > g > path", "fill")] == [not dark] * 2
    assert [bright("body", "color"), bright(".wide text", "fill")] == [dark] * 2
    assert bright('.wide defs path[style*="#000000"]', "stroke") is dark  # The published crosses and the ticks.


def test_a_differing_claim_links_to_its_table_and_only_its_broken_readings_are_marked(opened):
    page = opened(1300)
    page.locator(".differs li", has_text="with a tied readout").get_by_role("link", name="E4-contribution").click()
    page.locator("#table-E4-contribution[open]").wait_for()
    marked = page.locator("#table-E4-claims .broke", has_text="On tied it goes")
    assert marked.locator("[data-column=reading]").all_inner_texts() == ["handover-tied, answer"]
    assert page.locator("tbody th", has_text="<img src=x>.safetensors").count() == 2


def test_on_a_phone_every_table_opens_on_a_value_and_no_value_is_in_view_without_its_rows_name(opened):
    faults = opened(390).evaluate(
        """[...document.querySelectorAll("details:has(.scroll)")].flatMap(details => {
            details.open = true;
            const box = details.querySelector(".scroll"), row = box.querySelector("tbody tr"), found = [];
            const edges = (element) => element.getBoundingClientRect(), name = row.querySelector("th");
            const cell = row.querySelector("td:not(.t)");
            if (edges(row.querySelector("td")).left > edges(box).right - 60) found.push("no value");
            if (cell === row.querySelector("td") && edges(cell).right > edges(box).right) found.push("cut");
            box.scrollLeft = box.scrollWidth;
            const gone = Math.abs(edges(name).left - edges(box).left) > 1 || name.scrollWidth > name.clientWidth;
            if (gone) found.push("no name");
            return found.map(fault => `${details.id}: ${fault}`);
        })"""
    )
    assert faults == []


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_to_a_broken_row_opens_its_table_and_lands_on_it(opened, width):
    page = opened(width)
    links = page.locator(".differs").get_by_role("link", name="its row").all()
    assert len(links) > 1
    for link in [*links, links[-1]]:
        page.evaluate("document.querySelectorAll('details:has(.claims)').forEach(each => each.open = false)")
        link.click()
        row = page.locator("tr.broke:target")
        box, bar = row.bounding_box(), page.locator("nav").bounding_box()
        assert (bar["height"] if width < 1200 else 0) <= box["y"] < 800 - box["height"]
        assert box["x"] + box["width"] <= width
    assert page.evaluate(
        "[...document.querySelectorAll('.whole')].every(box => box.scrollHeight <= box.clientHeight + 1)"
    )


@pytest.mark.parametrize("width", [390, 1280])
def test_every_link_leads_somewhere_and_no_ticks_collide(opened, width):
    page = opened(width)
    assert (
        page.evaluate(
            """[...document.querySelectorAll("a[href^='#']")]
                .filter(a => !document.getElementById(a.hash.slice(1))).length"""
        )
        == 0
    )
    assert page.locator("a.term").count() > 20
    collisions = page.evaluate(
        """[...document.querySelectorAll("svg")].flatMap(svg => {
            const ticks = [...svg.querySelectorAll("text")].filter(text => /^[−\\d.]+$/.test(text.textContent));
            const boxes = ticks.map(text => text.getBoundingClientRect()).filter(box => box.width);
            const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
            return boxes.some((a, i) => boxes.slice(i + 1).some(b => meet(a, b))) ? [svg.closest("figure").id] : [];
        })"""
    )
    assert collisions == []


def test_a_table_and_a_figure_download(cli, opened, store):
    page = opened(390)

    def downloaded(name):
        with page.expect_download() as download:
            page.locator(f'a[download="{name}"][href]').first.click()
        return download.value.path().read_text(encoding="utf-8")

    assert (
        downloaded("E3-gap-per-run.csv") == cli("show", "E3-gap", "--store", store, "--per-run", "--format", "csv")[1]
    )
    assert page.locator("#figure-E4-contribution [data-csv]").all_inner_texts() == [
        "E4-contribution.csv",
        "E4-log-odds.csv",
    ]
    assert page.locator("figure:not(:has([data-csv]))").count() == 0
    assert downloaded("E1-depth.csv") == cli("show", "E1-depth", "--store", store, "--format", "csv")[1]
    figure = ElementTree.fromstring(downloaded("E1-depth.svg"))
    assert "handover-tied" in [text.text for text in figure.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(("paper", "width"), [("A4", 687), ("Letter", 710)])
def test_on_paper_closed_tables_print_and_nothing_is_clipped(opened, tmp_path, paper, width):
    page = opened(width)
    page.locator("#table-E6-non-red summary").click()
    page.pdf(path=tmp_path / "page.pdf", format=paper)
    text = " ".join(call("pdftotext", "-raw", tmp_path / "page.pdf", "-").stdout.split())
    for table in TABLES:
        long = page.locator(f"#table-{table.name}.long:not([open])").count()
        assert (f"op1lean show {table.name} " in text) if long else (table.caption[-20:] in text), table.name
    assert page.locator("#table-E6-non-red.long[open], #table-E6-colors.long:not([open])").count() == 2
    assert text.count("handover-tied difference non-red answer") == 10  # Rows of two tables that start closed.

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    edges = page.evaluate(
        "[...document.querySelectorAll('table, svg')].map(each => each.getBoundingClientRect().right)"
    )
    assert max(edges) <= width
