"""Options that several commands share, declared once as the fields of a dataclass."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand `command` the dataclass."""
    own = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)}
    options = [p for p in own if p.name not in groups]
    options += [p for group in groups.values() for p in _fields(group).values()]

    def call(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in _fields(group)})
            for name, group in groups.items()
        }
        command(**built, **values)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in options])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in options}
    call.__doc__ = command.__doc__
    return call


def _fields(group: Any) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(group).parameters)
