"""Which recordings a batch finds, what it calls their results, and which it does again."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from passerby.batch.discovery import find_recordings
from passerby.batch.manifest import FILE_NAME, Manifest
from passerby.errors import OutputError


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))


def pretend_batch(*sources, settings="first"):
    """Copies each recording that is left to do to its result. Returns {result's name: its recording}."""
    found, out, done = find_recordings(sources), Path("out").absolute(), {}
    with closing(Manifest(out)) as manifest:
        for recording, result in zip(
            found.recordings, manifest.assign(found.recordings, found.root), strict=True
        ):
            if isinstance(result, OutputError):
                raise result
            if not manifest.is_done(recording, result, settings):
                make(result)
                manifest.mark_done(recording, result, settings)
                done[result.relative_to(out).as_posix()] = os.path.relpath(recording.path)
    return done


@pytest.mark.parametrize(
    "sources",
    [["rec"], ["rec/*/*.mp4"], ["rec/**/x.*"], ["rec/mon", "rec/tue/x.mp4"], ["rec", "rec/mon/../tue/x.mp4"]],
)
def test_files_of_one_name_stay_apart_however_they_are_asked_for(sources):
    make("rec/mon/x.mp4", "rec/tue/x.mp4")
    assert pretend_batch(*sources) == {"mon/x.jsonl": "rec/mon/x.mp4", "tue/x.jsonl": "rec/tue/x.mp4"}


def test_a_folder_gives_its_videos_once_and_no_clutter():
    make(
        "rec/a.MP4",
        "rec/b.1.dav",
        "rec/b.idx",
        "rec/._a.MP4",
        "rec/@eaDir/a.mp4",
        "rec/s/1.jpg",
        "rec/s/2.jpg",
    )
    Path("rec/loop").symlink_to(".")
    assert pretend_batch("rec") == {"a.jsonl": "rec/a.MP4", "b.1.jsonl": "rec/b.1.dav"}
    assert find_recordings(["rec"]).passed_over == 3


def test_an_annotated_copy_is_tracked_only_if_it_is_named():
    make("rec/a.mp4", "rec/a.tracked.mp4")
    assert pretend_batch("rec") == {"a.jsonl": "rec/a.mp4"}
    assert pretend_batch("rec/a.tracked.mp4") == {"a.tracked.jsonl": "rec/a.tracked.mp4"}


def test_folders_of_images_and_files_with_odd_names_are_recordings():
    make("take.1/1.png", "take.1/2.png", "[x] *.bin")
    assert pretend_batch("take.1", "[x] *.bin") == {"take.1.jsonl": "take.1", "[x] *.jsonl": "[x] *.bin"}
    make("take.1/3.png")
    assert pretend_batch("take.1", "[x] *.bin") == {"take.1.jsonl": "take.1"}


def test_what_cannot_be_had_is_named():
    make("empty/notes.txt")
    found = find_recordings(["absent.mp4", "*.avi", "empty", "rtsp://me:sesame@127.0.0.1/door"])
    assert not found.recordings
    for name, problem in zip(["absent.mp4", "*.avi", "empty", "me:***@"], found.problems, strict=True):
        assert name in problem


def test_no_result_is_replaced_by_that_of_another_recording():
    make("mon/x.avi", "mon/x.mp4", "tue/x.mp4")
    assert pretend_batch("mon") == {"x.jsonl": "mon/x.avi", "x.mp4.jsonl": "mon/x.mp4"}
    Path("mon/x.avi").unlink()
    assert pretend_batch("tue") == {"tue/x.jsonl": "tue/x.mp4"}


def test_no_recording_gets_a_second_result():
    make("rec/mon/x.mp4")
    assert pretend_batch("rec/mon/x.mp4") == {"x.jsonl": "rec/mon/x.mp4"}
    assert pretend_batch("rec") == {}
    Path("link").symlink_to("rec")
    assert pretend_batch("link") == {}
    Path("rec").rename("archive")
    assert pretend_batch("archive") == {}


def test_only_what_is_missing_or_has_changed_is_done_again():
    make(*(f"rec/{name}.mp4" for name in "abcd"))
    assert len(pretend_batch("rec")) == 4
    os.utime("rec/a.mp4", (1, 1))
    Path("out/b.jsonl").unlink()
    Path("out/c.jsonl").write_text("")
    assert list(pretend_batch("rec")) == ["a.jsonl", "b.jsonl", "c.jsonl"]
    assert len(pretend_batch("rec", settings="second")) == 4
    assert pretend_batch("rec", settings="second") == {}


def test_a_manifest_that_a_crash_tore_costs_one_result():
    make("a.mp4", "b.mp4")
    pretend_batch("*.mp4")
    manifest = Path("out", FILE_NAME)
    manifest.write_bytes(manifest.read_bytes()[:-9])
    assert list(pretend_batch("*.mp4")) == ["b.jsonl"]
    assert pretend_batch("*.mp4") == {}


def test_a_file_of_the_users_own_is_not_replaced():
    make("a.mp4", "out/a.jsonl")
    with pytest.raises(OutputError, match="not from `batch`"):
        pretend_batch("a.mp4")


def test_one_run_at_a_time():
    with closing(Manifest(Path("out"))), pytest.raises(OutputError, match="another run"):
        Manifest(Path("out"))
