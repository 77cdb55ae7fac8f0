"""The table of folders in docs/architecture.md is true: it lists them all, and imports point down it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = re.findall(r"^\| `src/([\w/]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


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
