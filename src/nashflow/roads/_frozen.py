"""Values that never change after they are made, whatever becomes of what they were made from."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from nashflow._errors import InputError


class Frozen:
    """The base of a frozen dataclass whose arrays, lists and dicts are its own and read-only."""

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: Mapping[str, object]) -> None:
        """Pickling and `deepcopy` hand over arrays that can be written."""
        vars(self).update({name: _owned(value) for name, value in state.items()})

    def _set(self, **values: object) -> None:
        """Settle some fields, while the value is being made."""
        vars(self).update(values)

    def _as_arrays(self, *names: str, dtype: DTypeLike | None = None) -> None:
        """Make arrays of these fields, unless they are None."""
        for name in (name for name in names if getattr(self, name) is not None):
            try:
                self._set(**{name: np.asarray(getattr(self, name), dtype)})
            except TypeError, ValueError:
                raise InputError(f"`{name}` is not an array of numbers. Give one.") from None


def _owned(value: Any) -> Any:
    """A copy that cannot be changed. Lists stay lists, since a tuple may mean a pair of nodes."""
    if isinstance(value, str | bytes | _FrozenDict) or not isinstance(value, Iterable):
        return value
    if isinstance(value, Mapping):
        return _FrozenDict({key: _owned(item) for key, item in value.items()})
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_owned, value))
    if not hasattr(value, "__array__"):
        return _FrozenList(map(_owned, value))
    array = np.array(value, order="C")
    array.flags.writeable = False
    return array


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("This is read-only. Make a changed copy with `dataclasses.replace`.")


class _FrozenDict[Item](dict[Any, Item]):
    """A real dict, which pandas and JSON take as they do not take a `MappingProxyType`."""

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _owned, (dict(self),)


class _FrozenList[Item](list[Item]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _owned, (list(self),)
