"""Everything public explains all its parameters, has an example that runs, and is on the reference page."""

import dataclasses
import doctest
import inspect
import re
import runpy
import subprocess
import sys
import typing
from pathlib import Path
from types import SimpleNamespace

import pytest

import fasttree

ROOT = Path(__file__).resolve().parents[2]
API = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/make_api.py")))


def by_name(owners):
    return pytest.mark.parametrize("owner", owners, ids=lambda owner: owner.__qualname__)


def explained(owner, heading):
    """The names in a section that have a text under them."""
    section = re.search(rf"^{heading}\n-+\n(.*?)\n\n\w+\n-+\n", inspect.getdoc(owner), re.M | re.S)
    found = re.findall(r"^\**(\w[\w, ]*?)(?: : .+)?\n    (?!None$)\S", section[1], re.M) if section else []
    return [name for names in found for name in names.split(", ")]


def test_the_page_is_current():
    assert API.PAGE.read_text(encoding="utf-8") == API.page(), "Run python docs/make_api.py"


@by_name([*API.ESTIMATORS, *API.METHODS, *API.FUNCTIONS])
def test_every_parameter_is_explained_in_order(owner):
    assert explained(owner, "Parameters") == [n for n in inspect.signature(owner).parameters if n != "self"]


@by_name(API.ESTIMATORS)
def test_every_attribute_of_a_fit_is_explained(owner):
    model = owner(prune="cv", cv=2).fit([[n] for n in range(20)], [0] * 10 + [1] * 10)
    fitted = {name for name in dir(model) if name.endswith("_") and not name.startswith("_")}
    assert set(explained(owner, "Attributes")) == fitted - {"model_", "n_outputs_"}


@by_name([each for each in API.RESULTS if dataclasses.is_dataclass(each)])
def test_every_field_of_a_result_is_explained(owner):
    assert explained(owner, "Attributes") == [field.name for field in dataclasses.fields(owner)]


@by_name([*API.ESTIMATORS, *API.METHODS, *API.FUNCTIONS, *API.RESULTS])
def test_the_example_gives_what_it_shows(owner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(owner), {}, owner.__qualname__, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


@by_name(API.ESTIMATORS)
def test_the_types_of_parameters_can_be_read_at_run_time(owner):
    assert typing.get_type_hints(owner).keys() >= inspect.signature(owner).parameters.keys()


def test_the_command_works_without_docstrings(examples, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(fasttree.__file__).parent.parent))

    def run(*arguments):
        command = [sys.executable, "-X", "utf8", "-B", "-OO", "-m", "fasttree", "fit", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout

    assert "the most tests on a path" in " ".join(run("--help").split())
    assert "setosa" in run(str(examples / "iris.csv"), "--target", "species")
