"""The benchmarks run rarely and import late, so a move in the source would break them unnoticed."""

import ast
from importlib import import_module

import pytest
from harness import CHECKOUT


@pytest.mark.parametrize("file", sorted((CHECKOUT / "benchmarks").glob("*.py")), ids=lambda file: file.stem)
def test_what_a_benchmark_imports_from_mavidh_exists(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mavidh"):
            module = import_module(node.module)
            assert [alias.name for alias in node.names if not hasattr(module, alias.name)] == []
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name.startswith("mavidh"):
                    import_module(alias.name)
