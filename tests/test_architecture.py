import ast

from conftest import ROOT

SHARED = {"errors", "limits", "text", "progress", "parallel", "arrays", "files", "options", "results"}
ORDER = "metrics formats columns splitting engine tasks curves inference gates models evaluation report commands cli"
LAYERS = [SHARED, *({name} for name in ORDER.split())]
PACKAGE = ROOT / "evalcli"


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def layer_of(name):
    return next(place for place, layer in enumerate(LAYERS) if name.removesuffix(".py") in layer)


def test_a_module_imports_only_from_the_layers_above_it():
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py")):
        own = layer_of(path.relative_to(PACKAGE).parts[0])
        for top, *rest in imports_of(path):
            if top == "evalcli" and rest != ["__version__"]:
                assert layer_of(rest[0]) <= own, f"{path} imports {'.'.join(rest)}"
            assert top != "polars" or own > layer_of("metrics"), f"{path} loads polars"


def test_no_command_calls_another():
    for path in (PACKAGE / "commands").glob("*.py"):
        assert {parts[2] for parts in imports_of(path) if parts[:2] == ["evalcli", "commands"]} <= {"common"}
