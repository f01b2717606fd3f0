import os
import stat
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from passerby import OutputError
from passerby.files import PartialFile, check_outputs, check_suffix, unused_paths, write_whole


def test_a_file_is_replaced_only_when_whole(tmp_path):
    path = tmp_path / "counts.json"
    path.write_text("earlier")
    path.chmod(0o600)
    with PartialFile(path).closing() as file:
        file.write(b"later")
        file.flush()
        assert path.read_text() == "earlier"
        assert (tmp_path / "counts.json.partial").read_text() == "later"
    assert path.read_text() == "later"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "counts.json"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), PartialFile(path).closing() as file:
        file.write(b"lat")
        raise KeyboardInterrupt
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_the_partial_file_of_a_crashed_run_is_started_afresh(tmp_path):
    (tmp_path / "a.txt.partial").write_text("a much longer text")
    write_whole(tmp_path / "a.txt", "short")
    assert (tmp_path / "a.txt").read_text() == "short"


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.txt").symlink_to("monday.txt")
    write_whole(tmp_path / "latest.txt", "tracks")
    assert (tmp_path / "latest.txt").is_symlink()
    assert (tmp_path / "monday.txt").read_text() == "tracks"


@pytest.mark.parametrize("system", [sys.platform, "win32"])
def test_two_runs_cannot_write_one_file(tmp_path, monkeypatch, system):
    monkeypatch.setattr("passerby.files.sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(os, "O_TEMPORARY", getattr(os, "O_TEMPORARY", 0), raising=False)
    first = PartialFile(tmp_path / "a.txt")
    first.file.write(b"first")
    first.file.flush()
    with pytest.raises(OutputError, match="another run"):
        write_whole(tmp_path / "a.txt", "second")
    first.finish()
    assert (tmp_path / "a.txt").read_text() == "first"
    write_whole(tmp_path / "a.txt", "third")
    assert (tmp_path / "a.txt").read_text() == "third"


@pytest.mark.parametrize("name", ["door.mp4", "sub/../door.mp4", "soft.mp4", "hard.mp4", "cut.mp4"])
def test_an_input_is_not_an_output_under_any_name(tmp_path, name):
    source, rescued = tmp_path / "door.mp4", tmp_path / "cut.mp4.partial"
    source.touch()
    rescued.touch()
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft.mp4").symlink_to(source)
    (tmp_path / "hard.mp4").hardlink_to(source)
    with pytest.raises(OutputError, match="also an input"):
        check_outputs([tmp_path / name], [None, 0, "rtsp://127.0.0.1/door", str(source), rescued])


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        (["missing/a.txt"], "no folder"),
        (["folder.txt"], "is a folder"),
        (["pipe.txt"], "device or pipe"),
        (["trap.txt"], "in the way"),
        (["a.txt", "folder.txt/../a.txt"], "twice"),
        (["x" * 252 + ".txt"], "too long"),
        (["x" * 248 + ".txt"], "too long"),
    ],
)
def test_outputs_that_cannot_be_written_are_found_beforehand(tmp_path, names, complaint):
    (tmp_path / "folder.txt").mkdir()
    os.mkfifo(tmp_path / "pipe.txt")
    (tmp_path / "trap.txt.partial").symlink_to("elsewhere")
    before = set(tmp_path.iterdir())
    with pytest.raises(OutputError, match=complaint):
        check_outputs([tmp_path / name for name in names])
    assert set(tmp_path.iterdir()) == before


@contextmanager
def as_a_user():
    """Root may write anywhere, so it becomes "nobody" for a while."""
    root = os.getuid() == 0
    if root:
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        if root:
            os.setresuid(0, 0, 0)


def test_what_is_read_only_is_respected():
    with as_a_user(), TemporaryDirectory() as folder:
        Path(folder, "kept.txt").touch(0o444)
        Path(folder, "locked").mkdir(0o555)
        with pytest.raises(OutputError, match="read-only"):
            check_outputs([Path(folder, "kept.txt")])
        with pytest.raises(OutputError, match="Permission denied"):
            check_outputs([Path(folder, "locked", "a.txt")])


def test_suffixes_ignore_case():
    assert check_suffix("A.CSV", [".csv"]) == ".csv"
    with pytest.raises(OutputError, match=r"must end in \.json or \.csv"):
        check_suffix("a.xlsx", [".json", ".csv"])


def test_unused_paths_share_a_number(tmp_path):
    (tmp_path / "door.scene").touch()
    (tmp_path / "door-2.jsonl.partial").touch()
    assert [path.name for path in unused_paths(tmp_path / "door", ".jsonl", ".scene")] == [
        "door-3.jsonl",
        "door-3.scene",
    ]
