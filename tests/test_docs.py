"""Every example in the README and the manual runs, in order, in an empty folder."""

import re
import shlex
import subprocess
import sys
from inspect import ismodule
from pathlib import Path

import pytest

import nashflow as nf

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            yield code
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("nashflow "):
                yield shlex.split(line, comments=True)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            done = subprocess.run([sys.executable, "-m", *example], capture_output=True, text=True)
            assert done.returncode == 0, f"{shlex.join(example)}\n{done.stderr}"


def public_names(package, prefix):
    for name in package.__all__:
        value = getattr(package, name)
        if not ismodule(value):
            yield f"{prefix}.{name}"
        elif f"{prefix}.{name}" != "nashflow.studies.plot":  # the same as nashflow.plot
            yield from public_names(value, f"{prefix}.{name}")


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
    assert {name for name in listed if "._" not in name} == set(public_names(nf, "nashflow"))


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_no_formula_is_taken_for_an_html_tag(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    assert not re.findall(r"<(?!https?:)[A-Za-z].*", prose)
