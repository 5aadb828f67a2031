"""Filling the page's template."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import jinja2

from nashflow._files import atomic
from nashflow.report.page._chart import Chart, layout
from nashflow.report.page._links import LinkView


def write_page(
    path: str | Path,
    title: str,
    *,
    subtitle: str = "",
    warning: str = "",
    figures: Mapping[str, str],
    charts: Iterable[Chart] = (),
    links: LinkView | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Write one HTML file that needs nothing else, not even a connection.

    All text is shown as text, whatever characters it holds.

    Args:
        warning: Shown above everything else, as for a run that did not converge.
        figures: The headline figures, by label.
        links: The source of the ranked table, the map and the account of the input.
    """
    html = _template().render(
        title=title,
        subtitle=subtitle,
        warning=warning,
        figures=figures,
        charts=[drawn for drawn in map(layout, charts) if drawn],
        links=links,
        account=links.network.account if links and links.network.sources else (),
        map=links and links.map_data(),
        notes=list(notes),
        asset=_asset,
    )
    with atomic(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")


@cache
def _template() -> jinja2.Template:
    return jinja2.Template(_asset("page.html"), autoescape=True, undefined=jinja2.StrictUndefined)


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
