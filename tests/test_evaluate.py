import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from boxes_for_scoring import crowd, still, write
from walkers import people_at, write_all

from passerby import InputError
from passerby.evaluation import evaluate, read_areas
from passerby.reports.evaluation import page, worst_frames
from passerby.video import Video

CLIP = Path(__file__).parents[1] / "examples" / "walkway.mp4"


def command(*words):
    line = [sys.executable, "-c", "from passerby.cli import main; main()", "evaluate", *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.fixture
def clips(tmp_path):
    for seed, name in enumerate(("monday", "door/tuesday.1")):
        truth, found = crowd(seed)
        write(tmp_path / "truth" / f"{name}.gt.txt", truth)
        write(tmp_path / "found" / f"{name}.txt", found)
    return tmp_path / "found", tmp_path / "truth"


def test_a_folder_gives_a_table_and_json(clips, tmp_path):
    done = command(clips[0], "--truth", clips[1], "--out", tmp_path / "figures.json")
    figures = json.loads((tmp_path / "figures.json").read_text())
    rows = [line.split() for line in done.stdout.strip().splitlines()]
    assert [row[0] for row in rows] == ["clip", "door/tuesday.1", "monday", "all"]
    assert rows[-1][1:6] == [f"{figures[key]:.1f}" for key in ("HOTA", "MOTA", "IDF1", "precision", "recall")]
    assert figures["labels"] == sum(clip["labels"] for clip in figures["clips"].values())
    assert figures["curve"]["recall"] == sorted(figures["curve"]["recall"])


def test_options_reach_the_figures(tmp_path):
    truth = still(1, [1, 2]) + still(2, [1], left=200) + still(3, [1], left=90, width=5, height=9)
    files = write(tmp_path / "a.txt", still(1, [1])), write(tmp_path / "b.txt", truth)
    (tmp_path / "zones.toml").write_text("[ignore.desk]\npoints = [[150, 0], [300, 0], [300, 99], [150, 99]]")
    options = "--ignore", tmp_path / "zones.toml", "--min-height", 10, "--frames", "1-1"
    command(files[0], "--truth", files[1], *options, "--out", tmp_path / "figures.json")
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert (figures["labels"], figures["HOTA"]) == (1, 100)


@pytest.mark.parametrize(
    ("results", "options", "labels"), [("a.jsonl", [], 1), ("a.txt", ["--video", CLIP], 1), ("a.txt", [], 2)]
)
def test_ignored_areas_are_fitted_to_the_picture_if_its_size_is_known(tmp_path, results, options, labels):
    frames, picture = [people_at(0, [(50, 400), (600, 100)])], np.zeros((576, 768, 3), np.uint8)
    write_all([tmp_path / results, tmp_path / "b.txt"], frames, picture)
    (zones := tmp_path / "zones.toml").write_text(
        "size = [384, 288]\nignore.desk.points = [[250, 0], [350, 0], [350, 99], [250, 99]]"
    )
    out = tmp_path / "figures.json"
    command(tmp_path / results, "--truth", tmp_path / "b.txt", "--ignore", zones, *options, "--out", out)
    assert json.loads(out.read_text())["labels"] == labels


def test_a_bad_row_ends_with_one_message_and_no_output(clips, tmp_path):
    (clips[0] / "monday.txt").write_text("1,1,5,5,9,9,1\n2,1,five,5,9,9,1\n")
    done = command(clips[0], "--truth", clips[1], "--out", tmp_path / "figures.json")
    assert done.returncode == 1
    assert done.stderr == f"passerby: {clips[0]}/monday.txt, line 2: left should be a number, not 'five'.\n"
    assert not list(tmp_path.glob("figures*"))


def test_an_input_is_never_overwritten(clips, tmp_path):
    areas = tmp_path / "areas.json"
    areas.write_text("[[[0, 0], [9, 0], [9, 9]]]")
    done = command(clips[0], "--truth", clips[1], "--ignore", areas, "--out", areas)
    assert "also an input" in done.stderr
    assert read_areas(areas)[0].tolist() == [[0, 0], [9, 0], [9, 9]]


@pytest.mark.parametrize("suffix", [".txt", ".jsonl", ".csv", ".xml"])
def test_every_format_that_track_writes_holds_the_same_boxes(tmp_path, suffix):
    walk = [people_at(n, [(50 + n, 90), (200, 99)][: n % 3], degrees=25 * n) for n in range(15)]
    write_all([tmp_path / f"found{suffix}", tmp_path / "truth.txt"], walk)
    figures = evaluate(tmp_path / f"found{suffix}", tmp_path / "truth.txt").total.figures()
    assert (figures["labels"], figures["HOTA"]) == (15, 100)


def test_results_and_labels_may_share_a_folder(clips):
    apart = evaluate(*clips).json()
    shutil.copytree(*clips, dirs_exist_ok=True)
    assert evaluate(clips[1], clips[1]).json() == apart


def test_one_results_file_finds_its_labels_in_a_folder(clips):
    assert list(evaluate(clips[0] / "monday.txt", clips[1]).clips) == ["monday"]


def test_a_clip_without_results_is_not_passed_over(clips):
    (clips[0] / "monday.txt").rename(clips[0] / "mondya.txt")
    with pytest.raises(InputError, match="no results for the clip monday"):
        evaluate(*clips)


def test_two_results_for_one_clip_are_not_guessed_between(clips):
    (clips[0] / "monday.jsonl").touch()
    with pytest.raises(InputError, match=r"monday\.jsonl and .*monday\.txt"):
        evaluate(*clips)


def test_worst_frames_are_ranked_and_spread_out(tmp_path):
    truth = still(1, range(1, 200))
    extra = still(2, [50, 51, 150], left=99) + still(3, [51], left=199)
    evaluation = evaluate(write(tmp_path / "a.txt", truth + extra), write(tmp_path / "b.txt", truth))
    assert worst_frames(evaluation) == [("a", 50), ("a", 149)]


def test_the_page_shows_a_change_of_id_among_worse_frames_and_says_what_was_left_out(tmp_path, visit):
    truth = still(1, range(1, 400))
    crowd = [row for n in (5, 6, 7) for row in still(n, range(10, 400, 30), left=100 * n)]
    results = write(tmp_path / "a.txt", still(1, range(1, 205)) + still(2, range(205, 400)) + crowd)
    labels = write(tmp_path / "b.txt", truth)
    tab = visit(page(evaluate(results, labels, min_height=12, frames=range(300)), {}))
    captions = tab.locator("figcaption").all_inner_texts()
    assert len(captions) == 6 and "frame 205 · 0 missed, 0 false, 1 changed id" in captions[-1]
    assert tab.locator("rect.switched").count() == 1
    assert all(text in tab.inner_text(".notice") for text in ("under 12 pixels", "frames 1 to 300"))
    assert not visit(page(evaluate(results, labels), {})).locator(".notice").count()


def test_a_video_that_is_too_short_is_named(tmp_path):
    evaluation = evaluate(write(tmp_path / "a.txt", []), write(tmp_path / "b.txt", still(1, [999])))
    assert "data:image/jpeg" not in page(evaluation, {})
    with pytest.raises(InputError, match=r"walkway\.mp4 ends before frame 999"):
        page(evaluation, {"a": CLIP})


def test_the_page_in_a_browser(tmp_path, browser):
    tab, name = browser.new_page(), "<img src=x onerror=alert(1)>"
    truth = still(1, range(1, 10)) + still(2, [7], left=301, top=201)
    files = write(tmp_path / f"{name}.txt", still(1, range(1, 10))), write(tmp_path / "b.txt", truth)
    command(files[0], "--truth", files[1], "--video", CLIP, "--out", tmp_path / "page.html")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto((tmp_path / "page.html").as_uri())
    assert tab.inner_text("h1") == name
    assert "90.0%" in tab.locator(".figures > div", has_text="Recall").inner_text()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.locator(".plot polyline").count() == 7
    assert "frame 7 · 1 missed, 0 false" in tab.inner_text("figcaption")
    assert tab.eval_on_selector("rect.missed", "box => [box.getBBox().x, box.getBBox().y]") == [300, 200]

    jpeg = base64.b64decode(tab.get_attribute(".worst image", "href").split(",")[1])
    shown = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    with Video(CLIP) as video:
        differences = [
            cv2.absdiff(frame.bgr(), shown).mean() for _, frame in zip(range(9), video, strict=False)
        ]
    assert np.argmin(differences) == 6
