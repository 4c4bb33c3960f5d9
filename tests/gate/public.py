"""Every public call, tool and route, found by looking, so that a new one must be added to a table."""

import inspect
from functools import cached_property

from goncho_md import Memory
from goncho_md.hosts.tools import ALIASES, TOOLS
from goncho_md.server import api, honcho
from goncho_md.write.headers import Details

GROUPS = [name for name, value in vars(Memory).items() if isinstance(value, cached_property) and name[0] != "_"]


def calls(memory):
    """Each method by a name such as `slots.set`."""
    owners = {"": Memory} | {f"{group}.": type(getattr(memory, group)) for group in GROUPS}
    return {
        prefix + name: value
        for prefix, owner in owners.items()
        for name, value in vars(owner).items()
        if inspect.isfunction(value) and name[0] != "_"
    }


def text_parameters(function):
    """Those that take text, or a list or mapping of it."""
    types = {one.name: one.annotation for one in inspect.signature(function).parameters.values()}
    types |= Details.__annotations__ if types.pop("details", None) else {}
    return {
        name for name, kind in types.items() if any(word in str(kind) for word in ("str", "Any", "Name", "Message"))
    }


def tools():
    return {tool.name for tool in TOOLS} | {tool.name for family in ALIASES.values() for tool in family.values()}


def routes():
    listed = [*api.router.routes, *honcho.router.routes]
    return {f"{method} {route.path}" for route in listed for method in route.methods if "{rest" not in route.path}
