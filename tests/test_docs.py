"""The Python examples of the README and the manual run as they are printed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PYTHON_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def script_of(text):
    """A page's Python blocks, each on the lines that it has in the page."""
    lines = []
    for block in PYTHON_BLOCK.finditer(text):
        lines += [""] * (text.count("\n", 0, block.start(2)) - len(lines))
        lines += [line.removeprefix(block[1]) for line in block[2].splitlines()]
    return "\n".join(lines)


SCRIPTS = {page.relative_to(ROOT).as_posix(): script_of(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [page for page, script in SCRIPTS.items() if script])
def test_examples_run(page, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("MPLBACKEND", "agg")
    command = [sys.executable, "-X", "utf8", "-c", SCRIPTS[page]]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
    assert run.returncode == 0, f"{page}:\n{run.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=list(SCRIPTS))
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_architecture_page_maps_every_folder():
    root = Path(__file__).resolve().parent.parent
    mapped = re.findall(
        r"^\| `([\w/]+)/` \|", (root / "docs" / "architecture.md").read_text("utf-8"), re.MULTILINE
    )
    folders = [path.parent.relative_to(root / "fasttree") for path in root.glob("fasttree/*/**/__init__.py")]
    assert sorted(mapped) == sorted(folder.as_posix() for folder in folders)
