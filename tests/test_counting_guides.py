"""The counting pages' examples, run as written. The `scene_file` fixture stands in for `learn`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from passerby import Zones

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def test_the_door_guide_runs_and_counts_as_python_does(scene_file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("examples").symlink_to(ROOT / "examples")
    Path("walkway.scene").symlink_to(scene_file)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("Downloads").mkdir()
    Path("Downloads/zones.toml").write_text(*blocks("count-a-door.md", "toml"))
    learning, *commands = blocks("count-a-door.md", "sh")
    assert learning.startswith("passerby learn")
    printed = subprocess.run(["sh", "-ec", "".join(commands)], check=True, stdout=subprocess.PIPE, text=True)
    totals = re.findall(r"^gate +(\d+) +(\d+)$", printed.stdout, re.MULTILINE)
    assert len(totals) == 3 and len(set(totals)) == 1
    inward, outward = map(int, totals[0])
    assert min(inward, outward) > 0

    exec(*blocks("count-a-door.md", "python"), {})
    assert json.loads(capsys.readouterr().out.replace("'", '"')) == {"in": inward, "out": outward}
    exec(*blocks("counting.md", "python"), {})
    assert capsys.readouterr().out.count("cross gate in") == inward
    subprocess.run(["sh", "-ec", *blocks("audit.md", "sh")], check=True)
    assert Path("audit.html").read_text(encoding="utf-8").count("<h2>Counted in</h2>") == inward


def test_the_reference_zones_file_loads(tmp_path):
    (tmp_path / "zones.toml").write_text(*blocks("counting.md", "toml"))
    assert list(Zones.load(tmp_path / "zones.toml").zones) == ["front desk"]
