"""What each task is computed from: its data and settings, and what any code in it computes."""

import json
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nashflow._digest import digest
from nashflow.core import Game
from nashflow.core._compile import users_objects
from nashflow.dynamics._identity import Identity, settings_of
from nashflow.learners import runs_users_code
from nashflow.studies.sweeps._grid import Cell
from nashflow.studies.sweeps._task import case_identity, rule_identity


class Task(NamedTuple):
    """One cell's work.

    Attributes:
        key: Equal for tasks of one sweep that compute the same.
        identity: None if JAX cannot see into its code. Its result is then never stored.
        users_code: The identity that a worker must confirm, if the user's code is traced there.
    """

    cell: Cell
    key: str
    identity: Identity | None
    users_code: Identity | None


def tasks_of(cells: Sequence[Cell]) -> list[Task]:
    """The task of each cell. Each case, and each learner on it, is looked at once."""
    known: dict[Hashable, Identity | None] = {}

    def once(key: Hashable, find: Callable[..., Identity], *arguments: Any) -> Identity | None:
        if key not in known:
            known[key] = None
            with suppress(Exception):  # A black box, or an error that the task's row will show
                known[key] = find(*arguments)
        return known[key]

    tasks = []
    for number, cell in enumerate(cells):
        case, given = cell.case, cell.settings
        played = once(case, case_identity, case, given.measures)
        place = case if isinstance(case.subject, Game) else None
        rule = once((place, id(given.learner), not given.noise), rule_identity, case, given)
        both = None if played is None or rule is None else played | rule
        tasks.append(Task(cell, str(number), None, None) if both is None else _task(cell, both))
    return tasks


def _task(cell: Cell, code: Identity) -> Task:
    given = cell.settings
    identity = code | settings_of(noise=given.noise, seeds=given.seeds, steps=given.steps)
    key = digest([identity.name, json.dumps([identity.values, identity.traces])])
    traced_there = (
        given.measures or runs_users_code(given.learner) or users_objects(cell.case.subject)
    )
    return Task(cell, key, identity, code if traced_there else None)
