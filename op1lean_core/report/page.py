"""The whole report as one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from op1lean_core import __version__
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.registry import observations, tables
from op1lean_core.observations.runs import RUNS
from op1lean_core.report.drawing import save
from op1lean_core.report.figures import FIGURES, draw
from op1lean_core.report.summary import findings, summary
from op1lean_core.report.text import printed
from op1lean_core.store.folder import Store


def page(store: Store, followups: bool) -> str:
    def figures(observation: Observation) -> Iterator[tuple[str, str]]:
        for table in observation.all_tables:
            if table.name in FIGURES and (figure := draw(table.name, store)):
                yield FIGURES[table.name][0], b64encode(save(figure, "svg")).decode()

    loader = PackageLoader("op1lean_core.report", ".")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.get_template("page.html.j2").render(
        version=__version__,
        store=store,
        arms=len(store.with_followups.runs) - len(store.runs) if followups else 0,
        origins=sorted({store.recipe(name).origin for name in store.conditions}),
        summary=summary([row for table in tables(followups) for row in findings(table, table.grid(store))]),
        observations=sorted(observations(followups), key=lambda observation: observation is RUNS),
        figures=figures,
        printed=printed,
    )
