import ast
from pathlib import Path

import opinionstream

LAYERS = [
    "text",
    "models",
    "mood",
    "engine",
    "stream evaluation retraining formats sample",
    "kafka http",
    "cli",
    "__main__",
]
HEIGHT = {name: n for n, layer in enumerate(LAYERS, 1) for name in layer.split()}
ADAPTER_LIBRARIES = {"confluent_kafka", "fastapi", "starlette", "uvicorn", "prometheus_client"}


def imports():
    root = Path(opinionstream.__file__).parent
    for path in root.rglob("*.py"):
        package = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((package, f"{node.module}.{name.name}") for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((package, name.name) for name in node.names)


def test_imports_point_one_way():
    inner = {(a, b.split(".")[1]) for a, b in imports() if b.startswith("opinionstream.")}
    assert ("engine", "models") in inner
    wrong = {(a, b) for a, b in inner if a != b and b in HEIGHT and HEIGHT[b] >= HEIGHT.get(a, 0)}
    assert not wrong


def test_only_the_adapters_know_kafka_and_http():
    users = {package for package, name in imports() if name.split(".")[0] in ADAPTER_LIBRARIES}
    assert users == {"kafka", "http", "cli"}
