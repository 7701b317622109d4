"""Describe the public surface. Run it at a release to freeze that one:

python tests/released/surface.py COMMIT
"""

import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

import mvtensor
from mvtensor.cli.commands import app


def parameters(function):
    """The name, kind and default of each parameter."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def members(value):
    """The parameters of a function, or of a class and each of its own public methods."""
    if isinstance(value, type) and issubclass(value, BaseException):
        return {}
    methods = {
        name: parameters(method)
        for name, method in inspect.getmembers(value, inspect.isfunction)
        if not name.startswith(("_", "set_")) and method.__module__.startswith("mvtensor")
    }
    return {"": parameters(value)} | (methods if isinstance(value, type) else {})


def flags(command):
    arguments = app[command].assemble_argument_collection()
    return sorted(name for each in arguments for name in each.names if name.startswith("-"))


def public_names(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_names(import_module(f"{module.__name__}.{name}"))
        else:
            yield f"{module.__name__}:{name}", {"members": members(value)}


def main(commit):
    commands = [name for name in app if not name.startswith("-")]
    entries = dict(public_names(mvtensor)) | {name: {"flags": flags(name)} for name in commands}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(entry)}" for key, entry in entries.items())
    Path(__file__).with_name(f"{commit}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
