"""Built-in examples as a format, so that every option of `read` applies to them too."""

from inspect import signature

from nashflow._errors import InputError
from nashflow._wording import did_you_mean
from nashflow.roads.examples import EXAMPLES
from nashflow.roads.examples._tables import Columns
from nashflow.roads.formats._columns import Column, Ids, Numbers
from nashflow.roads.formats._options import settings
from nashflow.roads.formats._reading import Draft
from nashflow.roads.formats._table import Table


def example_draft(spec: str) -> Draft:
    """The example that text such as "city:links=20000,seed=3" names."""
    name, _, tail = spec.partition(":")
    if name.lower() not in EXAMPLES:
        remedy = did_you_mean(name.lower(), EXAMPLES) or " Check the path."
        examples = ", ".join(EXAMPLES)
        raise InputError(f"{spec}: no such file, folder or example ({examples}).{remedy}")
    make = EXAMPLES[name.lower()]
    kinds = {key: p.annotation for key, p in signature(make).parameters.items()}
    if tail and not kinds:
        raise InputError(f"{spec}: this example has no settings. Write just {name!r}.")
    example = make(**settings(tail, kinds))
    found = {"nodes": _table(name, example.nodes), "demand": _table(name, example.demand)}
    links = _table(name, example.links)
    links.metadata["FIRST THRU NODE"] = str(example.first_thru_node)
    return Draft(spec, links, lambda kind: [found[kind]] if kind in found else [])


def _table(name: str, arrays: Columns) -> Table:
    columns: dict[str, Column] = {
        key: Ids(cells) if cells.dtype.kind == "U" else Numbers(cells)
        for key, cells in arrays.items()
    }
    size = len(next(iter(arrays.values())))
    return Table(name, columns, size, lambda row: f"{name}, row {row + 1}")
