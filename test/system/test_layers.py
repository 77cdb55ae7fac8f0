"""The tables of folders in docs/architecture.md are true: they list them all, and imports point down them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
WEB = (ROOT / "src/console/web").resolve()
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `src/([\w/]+)` \|", ARCHITECTURE, re.MULTILINE)
WEB_LAYERS = re.findall(r"^\| `web/(\w+)` \|", ARCHITECTURE, re.MULTILINE)


def layer_of(path):
    """The files directly in src/extension, its settings and its entry point, stand outside the order."""
    parts = Path(path).parts
    if parts[0] == "console":
        return "/".join(parts[:-1][:2])
    if parts[0] != "extension":
        return parts[0]
    return "/".join(parts[:2]) if len(parts) > 2 else None


def test_imports_point_one_way():
    upward = []
    for file in (ROOT / "src").rglob("*.[ch]"):
        own = layer_of(file.relative_to(ROOT / "src"))
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            other = layer_of(header) if (ROOT / "src" / header).exists() else None
            if own and other and LAYERS.index(other) < LAYERS.index(own):
                upward.append(f"{file.relative_to(ROOT)} includes {header}")
    assert upward == []


def test_the_pages_imports_point_one_way_and_no_page_imports_another():
    files = [file for file in WEB.glob("*/**/*.ts*") if "node_modules" not in file.relative_to(WEB).parts]
    assert {file.relative_to(WEB).parts[0] for file in files} == set(WEB_LAYERS)

    wrong = []
    for file in files:
        own = file.relative_to(WEB).parts
        for module in re.findall(r'(?:from|import) "(\.[^"]*)";', file.read_text()):
            other = (file.parent / module).resolve().relative_to(WEB).parts
            is_upward = WEB_LAYERS.index(other[0]) < WEB_LAYERS.index(own[0])
            if is_upward or (own[0] == other[0] == "pages" and own[1] != other[1]):
                wrong.append(f"{file.relative_to(ROOT.resolve())} imports {module}")
    assert wrong == []
