import re
from pathlib import Path

import command_reference

DOCS = Path(__file__).parents[1] / "docs"


def test_the_command_reference_is_current():
    current = command_reference.PAGE.read_text() == command_reference.reference()
    assert current, "run: python tests/command_reference.py"


def test_the_python_guide_runs(short_clip, scene_file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    Path("examples/walkway.mp4").symlink_to(short_clip)
    Path("walkway.scene").symlink_to(scene_file)
    exec("".join(re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)), {})
    assert re.search(r"person \d+ ends at", capsys.readouterr().out)
    assert Path("people.jpg").exists()
