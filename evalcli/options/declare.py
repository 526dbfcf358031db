"""How an option is declared, and how values from several places become one options object."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from evalcli.errors import UsageError
from evalcli.options import values
from evalcli.text import nearest, quoted


class Option(NamedTuple):
    help: str
    read: Callable[[str], Any] = str
    metavar: str = ""
    default: Any = None
    section: str = "Options"
    short: str = ""
    many: bool = False
    commas: bool = False
    adds_up: bool = False
    # Options with the same `rivals` name are alternatives: choosing one overrides a config that chose another.
    rivals: str = ""
    config_only: bool = False

    @property
    def is_switch(self) -> bool:
        return self.read is values.switch

    @property
    def takes(self) -> str:
        return self.metavar + "..." if self.many and not self.commas else self.metavar

    @property
    def described(self) -> str:
        default = ",".join(self.default) if isinstance(self.default, tuple) else self.default
        return f"{self.help} Default: {default}." if default else self.help

    def value(self, given: Any, where: str, folder: Path | None = None) -> Any:
        """Read what a flag, a config or a Python caller gave. `where` names it in a message."""
        if self.config_only:
            return given
        is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        items = list(given) if is_list else [given]
        if any(isinstance(item, list | Mapping) for item in items) or (is_list and not self.many):
            raise UsageError(f"{where} takes {'a value or a list of values' if self.many else 'one value'}.")
        texts = [str(item) for item in items]
        if self.commas:
            texts = [piece for text in texts for piece in values.comma_list(text) or [""]]
        read = [self._one(text, where, folder) for text in texts]
        return tuple(read) if self.many else read[0]

    def _one(self, text: str, where: str, folder: Path | None) -> Any:
        if not text or "\0" in text:
            raise UsageError(f"{where} needs a value.")
        try:
            value = self.read(text if self.read is Path else text.strip() or text)
        except ValueError as error:
            raise UsageError(f"{where} must be {error}, not {quoted(text)}.") from None
        return folder / value if folder and isinstance(value, Path) and text != "-" else value


class Options:
    """A set of options with their values. A subclass declares each as `name: type = option(...)`."""

    def __init__(self, **values: Any) -> None:
        self.__dict__.update({name: it.default for name, it in declared(type(self)).items()} | values)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("options do not change")

    def changed(self, **values: Any) -> Self:
        return type(self)(**vars(self) | values)


def option(help: str, read: Callable[[str], Any] = str, metavar: str = "", **traits: Any) -> Any:
    if traits.get("many"):
        traits.setdefault("default", ())
    elif read is values.switch:
        traits.setdefault("default", False)
    return Option(help, read, metavar, **traits)


def declared(options: type) -> dict[str, Option]:
    return {
        name: it for owner in reversed(options.__mro__) for name, it in vars(owner).items() if isinstance(it, Option)
    }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_arguments(options: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Values from flags or keyword arguments. None means not given."""
    known = declared(options)
    for name in given:
        if name not in known:
            raise UsageError(f"There is no option {quoted(name)}.{nearest(name, known)}")
    return {name: known[name].value(value, flag(name)) for name, value in given.items() if value is not None}


def merge(options: type, layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Later layers win, but gates add up. Names that these options lack are left out."""
    known = declared(options)
    merged: dict[str, Any] = {}
    for layer in layers:
        mine = {name: value for name, value in layer.items() if name in known}
        chosen = {known[name].rivals for name, value in mine.items() if value} - {""}
        merged = {name: value for name, value in merged.items() if known[name].rivals not in chosen}
        for name, value in mine.items():
            merged[name] = tuple(dict.fromkeys(merged.get(name, ()) + value)) if known[name].adds_up else value
    return merged
