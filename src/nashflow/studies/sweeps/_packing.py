"""Sending a task's parts to a worker. What is packed is never stored."""

import dataclasses
import io
import sys
import sysconfig
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import equinox as eqx

from nashflow._errors import InputError

unpack = cloudpickle.loads


def pack(value: Any, name: str) -> bytes:
    """`value`, with the user's functions and classes and the variables that they read now."""
    with suppress(Exception):  # A module may hold what cannot travel, and yet can be imported.
        return _Pickler(by_value=True).packed(value)
    try:
        return _Pickler(by_value=False).packed(value)
    except Exception as error:
        raise InputError(f"{name} cannot be sent to a worker: {error}.") from None


class _Pickler(cloudpickle.Pickler):
    """Sends what a script defines by value, and with `by_value` what the user's modules do too.

    A worker that imported such a module would miss what has since been changed in it.
    """

    def __init__(self, by_value: bool) -> None:
        self._file = io.BytesIO()
        self._by_value = by_value
        self._registered: list[ModuleType] = []
        super().__init__(self._file)

    def packed(self, value: Any) -> bytes:
        try:
            self.dump(value)
        finally:
            for module in self._registered:
                cloudpickle.unregister_pickle_by_value(module)
        return self._file.getvalue()

    def reducer_override(self, part: Any) -> Any:
        if self._by_value and isinstance(part, FunctionType | type):
            module = sys.modules.get(part.__module__)
            if module is not None and _is_the_users(module):
                cloudpickle.register_pickle_by_value(module)
                self._registered.append(module)
        reduced = super().reducer_override(part)
        if reduced is NotImplemented or not isinstance(part, type(eqx.Module)):
            return reduced
        # Cloudpickle fills a class after making it, which is too late for Equinox's fields.
        make, arguments, *rest = reduced
        fields = {field.name: _Field(field) for field in dataclasses.fields(part)}
        declared = fields | {"__annotations__": dict.fromkeys(fields, object)}
        return make, tuple(a | declared if isinstance(a, dict) else a for a in arguments), *rest


class _Field:
    """Arrives as a field that is static if this one is."""

    def __init__(self, field: dataclasses.Field[Any]) -> None:
        self._static = field.metadata.get("static", False)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(eqx.field, static=self._static, kw_only=True), ()


def _is_the_users(module: ModuleType) -> bool:
    """Whether it is neither Python's, nor installed, nor ours, nor sent by value already."""
    file, name = getattr(module, "__file__", None), module.__name__
    if (
        not file
        or name.startswith("nashflow.")
        or name in cloudpickle.list_registry_pickle_by_value()
    ):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))
