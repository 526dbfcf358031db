"""Loading a YAML file within the limits, with every value kept as the text that was typed."""

import math
from pathlib import Path
from typing import Any

import yaml

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.text import PLAIN_NUMBER, quoted


class Scalar(str):
    """A value's text, with where it stood and whether it had quotes."""

    line = 0
    plain = True

    def typed(self) -> Any:
        """The value as YAML 1.2 types it. PyYAML's own rules read 1e-3 as text and `no` as false."""
        words = {"true": True, "false": False, "null": None, "~": None, "": None, ".inf": math.inf, "-.inf": -math.inf}
        if self.plain and PLAIN_NUMBER.fullmatch(self) and len(self) < 100:
            return int(self) if self.lstrip("+-").isdigit() else float(self)
        return words.get(self.lower(), str(self)) if self.plain else str(self)


def load(path: Path) -> dict[Scalar, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
        if len(content) > limits.CONFIG_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MiB for a config.")
        root = _compose(content, path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        raise UsageError(_invalid(path, content, error)) from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not text in UTF-8, or holds control characters.") from None
    if root is None:
        raise UsageError(f"{path} is empty.")
    if not isinstance(root, yaml.MappingNode):
        raise UsageError(f"{path} must hold keys with values, such as 'metrics: [f1, auc]'.")
    return _Expander(path).expand(root, depth=1)


def _invalid(path: Path, content: bytes, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    nearby = b"".join(content.splitlines()[max(line - 2, 0) : line])
    # These are hard to see, and YAML's own message does not name them.
    causes = {b"\t": "a tab", b"\xc2\xa0": "a no-break space", b"```": "a code fence"}
    hint = "".join(f" There is {cause} on or just above it." for mark, cause in causes.items() if mark in nearby)
    return f"{path}, line {line}: this is not valid YAML ({error.problem}).{hint}"


def _compose(content: bytes, path: Path) -> yaml.Node | None:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = 0
    # Composing recurses, so depth is checked on the flat stream of events first.
    for event in yaml.parse(content, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.CONFIG_DEPTH:
            raise UsageError(f"{path} is nested deeper than the limit of {limits.CONFIG_DEPTH}.")
    return yaml.compose(content, loader)


class _Expander:
    """Turns nodes into lists, dicts and scalars. Aliases count each time that they are used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0

    def expand(self, node: yaml.Node, depth: int) -> Any:
        self.size += 2 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self.size > limits.CONFIG_BYTES or depth > limits.CONFIG_DEPTH + 1:
            raise UsageError(f"{self.path} is over the limit of 1 MiB or depth 32 once its aliases are expanded.")
        if isinstance(node, yaml.SequenceNode):
            return [self.expand(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        scalar = Scalar(node.value)
        scalar.line, scalar.plain = node.start_mark.line + 1, not getattr(node, "style", None)
        return scalar

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[Scalar, Any]:
        mapping: dict[Scalar, Any] = {}
        inherited: dict[Scalar, Any] = {}
        for key_node, value_node in node.value:
            key, value = self.expand(key_node, depth + 1), self.expand(value_node, depth + 1)
            place = f"{self.path}, line {key_node.start_mark.line + 1}"
            if not isinstance(key, Scalar):
                raise UsageError(f"{place}: a key must be a name. Put quotes around a value that has braces.")
            if key in mapping:
                raise UsageError(f"{place}: the key {quoted(key)} is a duplicate.")
            if key == "<<" and isinstance(value, dict):
                inherited |= value
            else:
                mapping[key] = value
        return inherited | mapping
