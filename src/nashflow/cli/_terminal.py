"""What a command shows while it works, and when it is done."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from nashflow.cli._flags import with_flags

if TYPE_CHECKING:
    from nashflow.roads import Network

_MOST_NAMES = 30  # the summary's file and the report have them all
_COMPILING = "Compiling kernels. Later runs skip this, if there is a folder to cache them in."


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[[float, str], None]]:
    """Yield `show(done, remark)`, which draws a bar only if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, remark: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    remarks = TextColumn("{task.fields[remark]}", markup=False)
    columns = (title, BarColumn(), TimeElapsedColumn(), remarks)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total, remark="")
        yield lambda done, remark: bar.update(task, completed=done, remark=remark)


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say once that kernels are compiling, if any is missing from the cache."""
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                print(_COMPILING, file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


class Stopwatch:
    """Seconds spent in each phase of a command."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self._add(phase, time.perf_counter() - start)

    @contextmanager
    def kernels_apart_from(self, phase: str) -> Iterator[None]:
        """Move to "load" the time that kernels take to be fetched or compiled within a phase."""
        from numba.core import event

        def move(seconds: float) -> None:
            self._add(phase, -seconds)
            self._add("load", seconds)

        with event.install_timer("numba:compiler_lock", move):
            yield

    def _add(self, phase: str, seconds: float) -> None:
        self.seconds[phase] = self.seconds.get(phase, 0.0) + seconds


def print_summary(
    title: str,
    figures: Mapping[str, str],
    notes: Iterable[str] = (),
    network: Network | None = None,
) -> None:
    """Print a title, a column of labelled figures, the network's files, and the notes."""
    width = max(map(len, figures), default=0)
    lines = [title, *(f"  {label:<{width}}  {value}" for label, value in figures.items())]
    lines += _account(network) if network is not None and network.sources else []
    click.echo("\n".join([*lines, *(f"Note: {with_flags(note)}" for note in notes)]))


def _account(network: Network) -> Iterator[str]:
    for one in (one for one in network.account if one.used_as):
        used = f": {', '.join(one.used)}" * bool(one.used)
        unused = f" Unused: {_some(one.unused)}." * bool(one.unused)
        yield f"Read {one.name} as {one.used_as}{used}.{unused}"
    if others := [one.name for one in network.account if not one.used_as]:
        yield f"Unused files: {_some(others)}."


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
    return ", ".join(names[:_MOST_NAMES]) + more
