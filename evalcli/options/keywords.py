"""Showing a command's options as the keywords of its Python function."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from evalcli.options.declare import Option, declared

F = TypeVar("F", bound=Callable[..., Any])


def keyword_options(options: type) -> dict[str, Option]:
    return {name: it for name, it in sorted(declared(options).items()) if name != "other_roles"}


def with_keywords(options: type) -> Callable[[F], F]:
    """For `help` and for completion in a notebook. Editors read `__init__.pyi`, which is made from these."""

    def described(function: F) -> F:
        signature = inspect.signature(function)
        own = [it for it in signature.parameters.values() if it.kind is not it.VAR_KEYWORD]
        added = {name: it for name, it in keyword_options(options).items() if name not in signature.parameters}
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in added]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        lines = [f"{name}: {it.described}" for name, it in added.items()]
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", *lines])
        return function

    return described
