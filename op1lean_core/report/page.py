"""One or more studies as one HTML page that needs nothing else."""

import gzip
import re
from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from op1lean_core import __version__
from op1lean_core.analysis import findings
from op1lean_core.analysis.observation import Figure
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.report.figures import can_draw, render
from op1lean_core.report.text import filled, printed, tidy_csv
from op1lean_core.store.folder import Store

SIGNATURE = "Written by op1lean"
_LONG_AXES = {"step", "color"}
"""A table with a row for each of these is too long to print."""


def page(parts: Sequence[tuple[Study, Store]]) -> str:
    loader = PackageLoader("op1lean_core.report", "templates")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.get_template("page.html.j2").render(
        parts=parts,
        signature=f"{SIGNATURE} {__version__}",
        findings=findings,
        origins=lambda store: sorted({store.recipe(name).origin for name in store.conditions}),
        too_long=lambda table: bool(_LONG_AXES & set(table.labels)),
        can_draw=can_draw,
        svg=_inline_svg,
        packed_csv=_packed_csv,
        filled=filled,
        printed=printed,
    )


def _inline_svg(figure: Figure, study: Study, store: Store, narrow: bool) -> Markup:
    """Inline, so that the page's style can turn it dark. matplotlib has escaped the text in it."""
    svg = render(figure, study, store, "svg", narrow).decode()
    svg = re.sub(r">\n *<", "><", svg)
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    return Markup(re.sub(r"<[^>]*>", _shortened, svg))


def _shortened(tag: re.Match[str]) -> str:
    """Without the ids that would repeat in a page, and with coordinates to a hundredth of a point."""
    unnamed = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
    return re.sub(r"(?<=\d\.\d\d)\d+", "", " ".join(unnamed.split()))


def _packed_csv(table: Table, store: Store) -> str:
    content = tidy_csv({table.name: table.grid(store)}).encode(errors="backslashreplace")
    return b64encode(gzip.compress(content, 6, mtime=0)).decode()
