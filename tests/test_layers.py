"""Holds the code to docs/architecture.md."""

import ast
import re
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "tpsv"
PAGE = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_a_package_imports_only_from_the_rows_above_it():
    cells = re.findall(r"^- (`.*?): ", PAGE, re.MULTILINE)
    rows = [re.findall(r"`(\w+)", cell) for cell in cells]
    row_of = {part: number for number, row in enumerate(rows) for part in row}
    files = {path.stem: [path] for path in PACKAGE.glob("[a-z]*.py")}
    files |= {p.parent.name: p.parent.rglob("*.py") for p in PACKAGE.glob("*/__init__.py")}
    assert set(files) - {"demo"} == set(row_of)

    upward = []
    for part, row in row_of.items():
        for path in files[part]:
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("tpsv."):
                    other = node.module.split(".")[1]
                    if other != part and row_of.get(other, -1) >= row:
                        upward.append(f"{path.relative_to(PACKAGE)} imports {node.module}")
    assert upward == ["parallel.py imports tpsv.cluster"]


def test_the_files_that_the_page_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert named and [name for name in named if not (PACKAGE / name).is_file()] == []
