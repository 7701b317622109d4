"""The API reference is made from the docstrings, so these tests keep it complete."""

import doctest
import inspect
import re
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString
from reference_pages import public_members, public_objects

from mvtensor.methods.registry import BUILT_IN

NAMES = {name: value for page in public_objects().values() for name, value in page.items()}
# A method that many estimators inherit is checked once.
MEMBERS = {
    getattr(member, "fget", member).__qualname__: member
    for value in NAMES.values()
    if inspect.isclass(value)
    for member in public_members(value).values()
}


def listed(value, *sections):
    doc = NumpyDocString(inspect.getdoc(value))
    entries = [entry.name or entry.type for section in sections for entry in doc[section]]
    return {name.strip(" *\\") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", [*NAMES, *MEMBERS])
def test_parameters_and_results_are_described(name):
    value = (NAMES | MEMBERS)[name]
    assert inspect.getdoc(value)
    if isinstance(value, property) or (inspect.isclass(value) and issubclass(value, Exception)):
        return
    signature = inspect.signature(value)
    taken = signature.parameters.keys() - {"self"}
    assert listed(value, "Parameters") <= taken
    # A class that only holds results gives its fields as attributes.
    assert taken <= listed(value, "Parameters", "Attributes")
    if inspect.isroutine(value) and signature.return_annotation is not None:
        assert listed(value, "Returns", "Yields")


@pytest.mark.parametrize("name", NAMES)
def test_each_name_has_an_example_that_runs(name):
    examples = doctest.DocTestParser().get_examples(NAMES[name].__doc__)
    assert examples
    assert not any(example.options.get(doctest.SKIP) for example in examples)


def test_the_choosing_page_covers_every_method():
    page = (Path(__file__).parents[2] / "docs" / "choosing.md").read_text(encoding="utf-8")
    assert set(BUILT_IN) <= set(re.findall(r"`([\w-]+)`", page))
