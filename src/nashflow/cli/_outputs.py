"""The folder that a command writes to."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from nashflow._errors import InputError

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
DEFAULT_OUT = Path("nashflow-results")


def prepare_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Make sure, before any long work, that `names` can be written and replace no input."""
    inputs = [path for path in inputs if path.exists()]
    for target in (folder / name for name in names):
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise InputError(
                f"The results would overwrite the input {target}. Choose another --out."
            )
        if target.is_dir():
            raise InputError(f"{target} is a folder, not a file. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except OSError as error:
        message = f"Cannot write to the folder {folder}: {error.strerror}. Choose another --out."
        raise InputError(message) from None
