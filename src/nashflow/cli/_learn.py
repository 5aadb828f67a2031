"""`nashflow learn`."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import nashflow as nf
from nashflow._errors import InputError, Interrupted
from nashflow._interrupts import uninterrupted
from nashflow._results import Results
from nashflow.cli._assign import summary_of
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._options import Option
from nashflow.cli._outputs import DEFAULT_OUT, Formats, Out, whereabouts
from nashflow.cli._scenario import ScenarioInput
from nashflow.cli._solving import DropUnreachable, Objective, Threads, loading
from nashflow.cli._terminal import Stopwatch, print_summary, progress_bar

if TYPE_CHECKING:
    from nashflow.dynamics import Run
    from nashflow.games import RoutingGame
    from nashflow.roads import Network, Scenario
    from nashflow.roads.routes._outcome import Outcome

_MOST_ROWS = 1000
_LEAST_NUMBERS_PER_ROUTE = 12


@dataclass(frozen=True)
class Learning:
    """The arguments of `nashflow.games.routing` and `nashflow.play`."""

    title = "Learning"

    learner: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="hedge (the default), omod, accelerated-hedge, dsmd:rate=0.5,decay=0.5, ... "
            "Repeat it to split the demand into equal populations.",
        ),
    ] = None
    steps: Annotated[int, Option(min=0, help="How many days to learn for.")] = 200
    noise: Annotated[
        float, Option(min=0, metavar="SIGMA", help="Deviation of Gaussian noise on link costs.")
    ] = 0.0
    drivers: Annotated[
        int | None, Option(min=1, help="Make each pair so many drivers, who each draw a route.")
    ] = None
    bandit: Annotated[
        bool, Option("--bandit", help="Show drivers only the cost of the route that they draw.")
    ] = False
    runs: Annotated[int, Option(min=1, help="Independent runs, for a mean and a spread.")] = 1
    seed: Annotated[int, Option(min=0, help="Fixes all randomness.")] = 0
    routes: Annotated[
        Literal["discover", "all"],
        Option(help="Discover routes on the way, or know all those of a small network."),
    ] = "discover"
    discover_every: Annotated[
        int | None,
        Option(
            min=1,
            help="Steps between searches for routes. By default 10, but with a scenario 1 until "
            "ten steps into it.",
        ),
    ] = None
    at: Annotated[
        int | None,
        Option(
            min=1, metavar="STEP", help="Start the scenario after this step; by default halfway."
        ),
    ] = None
    checkpoint: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Save the run here as it goes. The same command resumes it, also with more "
            "--steps. It may name one checkpoint's file instead.",
        ),
    ] = None
    optimum: Annotated[
        bool, Option(help="Solve for the optimum afterwards, to measure the potential above it.")
    ] = True
    objective: Objective = "user"
    threads: Threads = None
    drop_unreachable: DropUnreachable = False

    @property
    def specs(self) -> list[str]:
        return self.learner or ["hedge"]

    def changes(self, scenario: Scenario | None) -> dict[int, Any]:
        """When the scenario, if any, begins."""
        if scenario is None:
            if self.at is not None:
                raise InputError("--at needs a scenario: --scenario, --close, --toll or --growth.")
            return {}
        if self.routes == "all":
            raise InputError("A scenario changes the routes. Leave --routes out.")
        at = self.at or self.steps // 2
        if not 0 < at < self.steps:
            raise InputError(
                f"The scenario would begin after step {at} of {self.steps}, leaving no time before "
                "or after it. Give an --at below --steps."
            )
        return {at: scenario}

    def game(self, network: Network, changes: dict[int, Any]) -> RoutingGame:
        return nf.games.routing(
            network,
            "all" if self.routes == "all" else None,
            populations=len(self.specs),
            objective=self.objective,
            discover_every=self.discover_every,
            changes=changes,
            drop_unreachable=self.drop_unreachable,
            threads=self.threads,
        )

    def play(self, game: RoutingGame, learners: list[Any]) -> Run:
        """The run as far as it got, even if it was interrupted."""
        self._check_memory(game)
        with progress_bar("Learning", self.steps) as show:

            def progress(done: int, latest: dict[str, Any]) -> None:
                gap = f", gap {latest['relative_gap'].mean():.1e}" if latest else ""
                show(done, f"step {done:,}{gap}")

            try:
                return nf.play(
                    game,
                    nf.Mixed(learners, game.population) if learners[1:] else learners[0],
                    self.steps,
                    noise=self.noise,
                    feedback=self._feedback(),
                    runs=self.runs if self.runs > 1 else None,
                    seed=self.seed,
                    progress=progress,
                    checkpoint=self.checkpoint,
                    **self._records(game),
                )
            except Interrupted as stop:
                return stop.result

    def say_how_it_began(self, run: Run) -> None:
        if run.resumed_at:
            print_summary(f"Resumed from the checkpoint at step {run.resumed_at:,}.", {})
        elif self.checkpoint is not None:
            print_summary(f"Started afresh: {self.checkpoint} held no checkpoint of this run.", {})

    def _check_memory(self, game: RoutingGame) -> None:
        """Refuse at once what is sure not to fit, since the system would kill it later."""
        numbers = _LEAST_NUMBERS_PER_ROUTE * game.size + (self.drivers or 0) * game.n_players
        needed = 8 * self.runs * numbers
        memory = (
            os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            if hasattr(os, "sysconf")
            else needed
        )
        if needed > memory:
            raise InputError(
                f"This needs over {needed / 1e9:,.0f} GB, and the machine has {memory / 1e9:,.0f}. "
                "Ask for fewer --runs or --drivers, or spread the runs with `nashflow sweep`."
            )

    def _feedback(self) -> Any:
        if self.bandit:
            return nf.Bandit(drivers=self.drivers)
        return self.drivers and nf.Drivers(self.drivers)

    def _records(self, game: RoutingGame) -> dict[str, Any]:
        """Discovery measures as it goes. Fixed routes do not, and a scenario wants every day."""
        from nashflow.games._routing._outcome import CURVES

        if not self.steps or not (game.change_steps or self.routes == "all"):
            return {}
        if self.steps > _MOST_ROWS and not game.change_steps:
            return {"record": CURVES, "at": "log"}
        # A power of two, so that a longer run wants no row that a shorter one's checkpoint lacks.
        stride = 1 << ((self.steps - 1) // _MOST_ROWS).bit_length()
        regular = range(1, self.steps + 1, stride)
        days = (t for at in game.change_steps for t in range(at, self.steps + 1)[:_MOST_ROWS])
        return {"record": CURVES, "at": sorted({*regular, *days})}


def learn(
    inputs: NetworkInput,
    learning: Learning,
    scenario: ScenarioInput,
    formats: Formats,
    out: Out = DEFAULT_OUT,
) -> None:
    """Let drivers learn their routes day by day."""
    watch = Stopwatch()
    with watch("load"), uninterrupted():
        from nashflow.games._routing._outcome import outcome, with_optimum

        learners = [nf.parse_learner(spec) for spec in learning.specs]
    changes = learning.changes(scenario.read())
    with loading(inputs, watch) as network, formats.folder(out, network, scenario.files()) as held:
        with watch("solve"):
            run = learning.play(learning.game(network, changes), learners)
            learning.say_how_it_began(run)
            result, plan = outcome(run), run.game.plan  # type: ignore[attr-defined]
            del run
            try:
                if learning.optimum and result.status == "finished":
                    result = with_optimum(result, plan)
            except KeyboardInterrupt:
                result = replace(result, status="interrupted")
        _publish(result, learning, formats, held, watch.seconds)
    if result.status == "interrupted":
        raise KeyboardInterrupt


def _publish(
    result: Outcome,
    learning: Learning,
    formats: Formats,
    held: Results,
    seconds: dict[str, float],
) -> None:
    from nashflow.report.page import _learning as words

    spread = {"flow_sd": result.flow_deviation} if result.runs > 1 else {}
    settings = asdict(learning) | {"learner": learning.specs}
    finals = {name: column[-1] for name, column in result.history.items() if name != "iteration"}
    formats.publish(
        held,
        result.network,
        lambda path: words.learning_page(path, result, learning.specs),
        links=result.table() | spread,
        history=result.history,
        summary=summary_of(result)
        | {
            "optimum": result.optimum,
            "routes": result.routes,
            "mean_over_runs": finals,
            "seconds": seconds,
        }
        | {"settings": {k: v for k, v in settings.items() if k not in ("checkpoint", "threads")}},
    )
    title = f"{result.network.name}. {words.describe(result, learning.specs)}."
    figures = words.headline(result) | {"Took": f"{seconds['solve']:.3g} s"}
    title = f"{title} {words.shortfall(result)}".strip()
    print_summary(title, figures | whereabouts(held), words.notes(result), result.network)
