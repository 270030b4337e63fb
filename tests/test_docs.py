"""The Python blocks of each page run, in order, as a reader's script would."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


def test_the_readme_has_code_to_run():
    assert "README.md" in CODE


@pytest.mark.parametrize("page", CODE)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "page.py"
    script.write_text(CODE[page], encoding="utf-8")
    namespace = runpy.run_path(str(script), run_name="__main__")
    assert any(not name.startswith("__") for name in namespace)
