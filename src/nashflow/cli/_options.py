"""A command's options, read from the annotations of its function.

A parameter is `name: Annotated[type, Option(...)] = default`. One whose type is a dataclass stands
for all the fields of that class, which lets commands share options. Typer works alike, but takes
as long to start as Numba does.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click


class Option:
    """Marks an option. `flag` defaults to the parameter's name; `settings` go to Click."""

    def __init__(self, flag: str = "", *, min: float | None = None, **settings: Any) -> None:
        self.flag, self.min, self.settings = flag, min, settings


class Argument(Option):
    """Marks a positional argument."""


class Command(click.Command):
    """The command that calls `function`. Its help lists each dataclass's options apart."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._sections = list(_sections(function))
        parameters = [_for_click(p) for _, section in self._sections for p in section]
        super().__init__(function.__name__, None, self._call, parameters, function.__doc__)

    def _call(self, **values: Any) -> None:
        values = {
            name: list(v) or None if isinstance(v, tuple) else v for name, v in values.items()
        }

        def call(make: Callable[..., Any]) -> Any:
            given = {
                p.name: call(p.annotation) if _is_group(p) else values[p.name]
                for p in _parameters(make)
            }
            return make(**given)

        call(self._function)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        by_name = {parameter.name: parameter for parameter in self.params}
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for title, section in self._sections:
            for parameter in section:
                marker = get_args(parameter.annotation)[1]
                if isinstance(marker, Argument):
                    sections["Arguments"].append(
                        (marker.settings["metavar"], marker.settings["help"])
                    )
                elif row := by_name[parameter.name].get_help_record(context):
                    sections.setdefault(title, []).append(row)
        for title in filter(sections.get, sections):
            with formatter.section(title):
                formatter.write_dl(sections[title])


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


def _sections(function: Callable[..., Any]) -> Iterator[tuple[str, list[inspect.Parameter]]]:
    """The function's parameters in order, each under the `title` of its dataclass."""
    for parameter in _parameters(function):
        if _is_group(parameter):
            group = parameter.annotation
            yield getattr(group, "title", "Options"), _parameters(group)
        else:
            yield "Options", [parameter]


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    kind, marker = get_args(parameter.annotation)
    if get_origin(kind) in (Union, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    required = parameter.default is parameter.empty
    settings: dict[str, Any] = {"required": True} if required else {"default": parameter.default}
    if isinstance(marker, Argument):
        shown = marker.settings["metavar"]
        return click.Argument([parameter.name], type=_type(kind), metavar=shown, **settings)
    flag = marker.flag or "--" + parameter.name.replace("_", "-")
    if kind is bool:
        flag += f"/--no-{flag[2:]}" * (parameter.default is not False and not marker.flag)
        return click.Option([flag, parameter.name], is_flag=True, **settings, **marker.settings)
    many = get_origin(kind) is list
    kind = get_args(kind)[0] if many else kind
    settings |= {"type": _type(kind, marker.min), "multiple": many, "show_default": True}
    settings["metavar"] = {int: "N", float: "X"}.get(kind)
    return click.Option([flag, parameter.name], **settings | marker.settings)


def _type(kind: Any, least: float | None = None) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    if least is not None:
        return click.IntRange(int(least)) if kind is int else click.FloatRange(least)
    return click.Path(path_type=Path) if kind is Path else kind
