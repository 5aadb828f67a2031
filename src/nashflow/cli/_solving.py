"""What `assign` and `compare` share: loading, solving under a bar, and the closing verdict."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

import nashflow as nf
from nashflow._errors import Interrupted, NotConverged
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._options import Option
from nashflow.cli._terminal import Stopwatch, compile_notice, progress_bar

if TYPE_CHECKING:
    from nashflow.roads import Assignment, Network

Objective = Annotated[
    Literal["user", "system"], Option(help="User equilibrium, or system optimum.")
]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="How many cores to use; by default all.")
]
DropUnreachable = Annotated[
    bool, Option("--drop-unreachable", help="Leave out trips that have no route.")
]


@contextmanager
def loading(inputs: NetworkInput, watch: Stopwatch) -> Iterator[Network]:
    """Yield the network with the solver's kernels at hand, and say if any has to be compiled.

    The network comes first, so that bad input does not wait for the solver to compile.
    """
    with ExitStack() as stack:
        with watch("load"):
            stack.enter_context(compile_notice())
            import_module("nashflow.roads.io._read")
        with watch("read"), watch.kernels_apart_from("read"):
            network = inputs.read()
        with watch("load"):
            nf.roads.warm_up()
        yield network


@dataclass(frozen=True)
class Solving:
    """The arguments of `nashflow.roads.assign`."""

    title = "Solving"

    gap: Annotated[float, Option(help="The relative gap to reach.")] = 1e-8
    objective: Objective = "user"
    threads: Threads = None
    max_iterations: Annotated[int, Option(min=1, help="Give up after this many.")] = 1000
    drop_unreachable: DropUnreachable = False

    def solve(self, title: str, network: Network, **changes: Any) -> Assignment:
        """The assignment as far as it got, even if it fell short or was interrupted."""
        with progress_bar(title, 1) as show:
            options = asdict(self) | changes
            try:
                return nf.roads.assign(network, **options, progress=self._bar(show), strict=False)
            except Interrupted as stop:
                return replace(stop.result, status="interrupted")

    def _bar(self, show: Callable[[float, str], None]) -> Callable[[int, float], None]:
        def progress(iteration: int, gap: float) -> None:
            digits = math.log(max(gap, self.gap)) / math.log(min(self.gap, 0.5))
            show(digits, f"iteration {iteration}, gap {gap:.1e}")

        return progress

    def require(self, *results: Assignment) -> None:
        """Raise, for the exit code, unless every result converged."""
        if any(result.status == "interrupted" for result in results):
            raise KeyboardInterrupt
        for short in (result for result in results if not result.converged):
            more = ", or more --max-iterations" * (short.status == "max_iterations")
            raise NotConverged(
                f"The gap is {short.relative_gap:.2e} after {short.iterations} iterations, short "
                f"of {self.gap:g}. Allow a larger --gap{more}."
            )
