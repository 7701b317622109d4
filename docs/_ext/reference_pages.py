"""Write the API reference, a page for each public module, from the package's own lists of names."""

import inspect
import re
from pathlib import Path

import mvtensor
from mvtensor.methods.registry import BUILT_IN

# Each field of a stage is described where it is set, which autodoc reads by itself.
STAGES_PAGE = """\
mvtensor.methods.default
========================

.. automodule:: mvtensor.methods.default
   :members:
   :special-members: __call__
   :member-order: bysource
"""


def public_modules(module=mvtensor):
    """The package, and the modules that its ``__all__`` and theirs list."""
    yield module
    for name in module.__all__:
        if inspect.ismodule(value := getattr(module, name)):
            yield from public_modules(value)


def public_objects():
    """Each public function and class, by page and then by its dotted name."""
    pages = {}
    for module in public_modules():
        values = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
        pages[module.__name__] = {name: value for name, value in values.items() if callable(value)}
    listed = [value for page in pages.values() for value in page.values()]
    for name, path in BUILT_IN.items():
        if (method := mvtensor.methods.get(name)) not in listed:
            pages["mvtensor.methods"][path.replace(":", ".")] = method
    return pages


def public_members(cls):
    """The methods and properties that mvtensor gives a class. scikit-learn documents its own.

    A name that ends in an underscore is a fitted attribute, which the class's docstring describes.
    """
    members = {name: getattr(cls, name) for name in dir(cls) if "_" not in (name[0], name[-1])}
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(function := getattr(member, "fget", member))
        and str(getattr(function, "__module__", "")).startswith("mvtensor")
    }


def page(module, objects):
    relative = [name.removeprefix(f"{module}.") for name in objects]
    lines = [module, "=" * len(module), "", f".. automodule:: {module}", "", ".. autosummary::"]
    lines += ["   :nosignatures:", "", *(f"   ~{name}" for name in relative), ""]
    for name, value in objects.items():
        if not inspect.isclass(value):
            lines += [f".. autofunction:: {name}", ""]
            continue
        kind = "exception" if issubclass(value, Exception) else "class"
        lines += [f".. auto{kind}:: {name}", ""]
        for member, function in public_members(value).items():
            kind = "property" if isinstance(function, property) else "method"
            lines += [f"   .. auto{kind}:: {member}", ""]
    return "\n".join(lines)


def write_pages(app, config):
    folder = Path(app.srcdir, "api")
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.rst"):
        stale.unlink()
    for module, objects in public_objects().items():
        (folder / f"{module}.rst").write_text(page(module, objects), encoding="utf-8")
    (folder / "mvtensor.methods.default.rst").write_text(STAGES_PAGE, encoding="utf-8")


def keep_trailing_underscores(app, what, name, value, options, lines):
    """In a type such as "shape (n_clusters_,)", reStructuredText would see a link."""
    for index, line in enumerate(lines):
        if found := re.fullmatch(r"(\w[\w, ]* : )([^`]*)", line):
            lines[index] = found[1] + re.sub(r"_\b", r"\\_", found[2])


def setup(app):
    app.connect("autodoc-process-docstring", keep_trailing_underscores, priority=0)
    app.connect("config-inited", write_pages)
