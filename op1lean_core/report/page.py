"""One or more studies as one HTML page that needs nothing else."""

import gzip
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from op1lean_core import __version__
from op1lean_core.analysis import findings
from op1lean_core.analysis.observation import Figure
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table, watching
from op1lean_core.report.figures import can_draw, render
from op1lean_core.report.setting import EXAMPLE, GLOSSARY, SETTING
from op1lean_core.report.text import filled, printed, tidy_csv
from op1lean_core.store.folder import Store

_SIGNATURE = "Written by op1lean"
_BEFORE_A_NAME = ("(", " on ", "On ", "recipe ", "recipe, ", "under ", "from ", "against ", "adopt ", "cost, ")
"""A condition may be named by a plain word, such as whole. It is taken for the condition only after one of these."""


def is_ours(content: bytes) -> bool:
    return content.lstrip().startswith(b"<!doctype html>") and _SIGNATURE.encode() in content


def page(parts: Sequence[tuple[Study, Store]]) -> str:
    loader = PackageLoader("op1lean_core.report", "templates")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    stores = {name: store for study, store in parts for name in findings.conditions_read(study, store)}
    terms = {name: store.describe(name) for name, store in stores.items()} | GLOSSARY | parts[-1][0].glossary
    return (
        jinja.get_template("page.html.j2")
        .render(
            parts=parts,
            stores=stores,
            setting=SETTING,
            example=EXAMPLE,
            glossary=_Glossary(terms, stores),
            downloads=_Downloads(),
            signature=f"{_SIGNATURE} {__version__}",
            findings=findings,
            can_draw=can_draw,
            drawn=_drawn,
            filled=filled,
            printed=printed,
        )
        .lstrip()
    )


class _Glossary:
    """Links a term to its entry the first time that a section uses it, and lists the entries that were linked to."""

    def __init__(self, meanings: Mapping[str, str], conditions: Iterable[str]) -> None:
        self.meanings, self.used, self._linked = meanings, set[str](), set[str]()
        self._by_case = {term.casefold(): term for term in meanings}
        self._plain_words = {name for name in conditions if name.isalpha()}
        choices = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w-])({choices})s?(?![\w-])", re.IGNORECASE)

    def new_section(self) -> str:
        self._linked.clear()
        return ""

    def id(self, term: str) -> str:
        return f"term-{list(self.meanings).index(term)}"

    def linked(self, text: str) -> Markup:
        html, done = Markup(), 0
        for found in self._pattern.finditer(text):
            term = self._by_case.get(found[1].casefold())
            if term in self._plain_words and not text.endswith(_BEFORE_A_NAME, 0, found.start()):
                continue
            if term and term not in self._linked:
                self._linked.add(term)
                link = Markup('<a class="term" href="#{}" title="{}">{}</a>')
                html += escape(text[done : found.start()]) + link.format(self.id(term), self.meanings[term], found[0])
                done = found.end()
        self.used |= self._linked
        return html + escape(text[done:])


class _Downloads(list[str]):
    """Each CSV file that the page offers, packed once however many links it has."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Table, Store], int] = {}

    def number(self, table: Table, store: Store) -> int:
        if (table, store) not in self._numbers:
            self._numbers[table, store] = len(self)
            content = tidy_csv({table.name: table.grid(store)}).encode(errors="backslashreplace")
            self.append(b64encode(gzip.compress(content, 6, mtime=0)).decode())
        return self._numbers[table, store]


def _drawn(figure: Figure, study: Study, store: Store) -> tuple[Markup, Markup, list[Table]]:
    """A figure for a wide screen and for a narrow one, and the tables that it shows."""
    with watching() as reads:
        figure.table.grid(store)
        wide, narrow = (_inline(render(figure, study, store, "svg", narrow).decode()) for narrow in (False, True))
    return wide, narrow, reads.tables


def _inline(svg: str) -> Markup:
    """So that the page's style can turn it dark. matplotlib has escaped the text in it."""
    svg = re.sub(r">\n *<", "><", svg)
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    return Markup(re.sub(r"<[^>]*>", _shortened, svg))


def _shortened(tag: re.Match[str]) -> str:
    """Without the ids that would repeat in a page, and with coordinates to a hundredth of a point."""
    unnamed = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
    return re.sub(r"(?<=\d\.\d\d)\d+", "", " ".join(unnamed.split()))
