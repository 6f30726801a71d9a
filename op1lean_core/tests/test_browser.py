"""The page in a real browser: Chromium on the PATH, or the one that OP1LEAN_BROWSER names."""

import os
import shutil

import pytest

pytestmark = pytest.mark.browser


def test_the_page_opens_offline_with_its_figures_and_tables(cli, small, tmp_path):
    from playwright.sync_api import sync_playwright

    (small / "handover-s0.safetensors").rename(small / "<img src=x>.safetensors")
    assert cli("report", "--store", small, "--out", tmp_path / "page.html")[0] == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("OP1LEAN_BROWSER") or shutil.which("chromium")
        )
        page, requests = browser.new_page(offline=True, viewport={"width": 420, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        assert page.locator("section").first.get_attribute("id") == "verdicts"
        assert page.get_by_role("cell", name="<img src=x>.safetensors").is_visible()
        table = page.locator("#table-E6-colors")
        assert not table.locator("td").first.is_visible()
        table.locator("summary").click()
        assert table.locator("td").first.is_visible()
