import numpy as np
import pytest
from boxes_for_scoring import crowd, still, write

from passerby import InputError
from passerby.evaluation import evaluate
from passerby.evaluation.matching import heaviest_matching


@pytest.fixture
def figures(tmp_path):
    def figures(truth, found, **options):
        files = write(tmp_path / "found.txt", found), write(tmp_path / "truth.txt", truth)
        return evaluate(*files, **options).total.figures()

    return figures


def trackeval_figures(folder, clips):
    """TrackEval's own reading and scoring of a MOTChallenge tree."""
    trackeval = pytest.importorskip("trackeval", reason="pip install --no-deps trackeval==1.3.0")
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(folder / "truth"),
            "TRACKERS_FOLDER": str(folder),
            "TRACKERS_TO_EVAL": ["found"],
            "TRACKER_SUB_FOLDER": "",
            "BENCHMARK": "MOT15",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": dict.fromkeys(clips, 100),
            "PRINT_CONFIG": False,
        }
    )
    data = {
        c: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("found", c), "pedestrian")
        for c in clips
    }
    quiet, total = {"PRINT_CONFIG": False}, {}
    for metric in trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(quiet), trackeval.metrics.Identity(quiet):
        total |= metric.combine_sequences({clip: metric.eval_sequence(data[clip]) for clip in clips})
    names = {"precision": "CLR_Pr", "recall": "CLR_Re"} | {
        n: n for n in ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
    }
    return {ours: 100 * np.mean(total[theirs]) for ours, theirs in names.items()} | {
        "id_switches": total["IDSW"]
    }


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_trackeval(tmp_path, seed):
    clips = {"sparse": crowd(seed, people=3), "dense": crowd(100 + seed, people=25)}
    clips["unseen"] = clips["sparse"][0], []
    for name, (truth, found) in clips.items():
        write(tmp_path / "truth" / name / "gt" / "gt.txt", truth)
        write(tmp_path / "found" / f"{name}.txt", found)
    theirs = trackeval_figures(tmp_path, clips)
    ours = evaluate(tmp_path / "found", tmp_path / "truth").total.figures()
    assert 10 < theirs["HOTA"] < 90
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("whole", [True, False])
def test_the_sparse_matching_is_as_heavy_as_a_dense_solver_finds(whole):
    optimize = pytest.importorskip("scipy.optimize")
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 15, 2)
        weights = (rng.integers(1, 4, shape) if whole else rng.random(shape) ** 8) * (rng.random(shape) < 0.3)
        left, right = np.nonzero(weights)
        chosen = heaviest_matching(left, right, weights[left, right])
        assert len(set(left[chosen])) == len(set(right[chosen])) == chosen.sum()
        best = weights[optimize.linear_sum_assignment(weights, maximize=True)].sum()
        assert weights[left, right][chosen].sum() == pytest.approx(best)


def test_labels_score_perfectly_against_themselves(figures):
    truth, _ = crowd(0)
    got = figures(truth, truth)
    assert {got[name] for name in ("HOTA", "MOTA", "IDF1", "precision", "recall", "AP", "best_F")} == {100}
    assert got["lost"] == 0


def test_no_results_score_nothing(figures):
    got = figures(still(1, range(1, 31)), [])
    assert (got["HOTA"], got["MOTA"], got["precision"], got["AP"], got["lost"]) == (0, 0, 0, 0, 100)


def test_a_change_of_id_halfway(figures):
    got = figures(still(1, range(1, 11)), still(7, range(1, 6)) + still(8, range(6, 11)))
    assert (got["MOTA"], got["IDF1"], got["HOTA"], got["id_switches"]) == (90, 50, 70.71, 1)


def test_average_precision_and_best_threshold(figures):
    right = still(1, [1], score=0.9) + still(1, [2, 3], score=0.6)
    wrong = still(2, [1], left=200, score=0.8) + still(2, [2, 3, 4], left=200, score=0.1)
    got = figures(still(1, range(1, 5)), right + wrong)
    assert got["AP"] == 100 * (1 / 4 * 1 + 2 / 4 * 3 / 4)
    assert (got["best_F"], got["best_threshold"]) == (75, 0.6)


def test_a_second_box_on_one_person_is_a_false_alarm(figures):
    got = figures(still(1, [1]), still(1, [1], score=0.5) + still(2, [1], left=12, score=0.9))
    assert (got["precision"], got["AP"], got["best_threshold"]) == (50, 100, 0.9)


@pytest.mark.parametrize(("missed", "lost"), [(range(11, 30), 0), (range(11, 31), 1), (range(1, 61, 2), 0)])
def test_a_track_is_lost_after_twenty_missed_frames_in_a_row(figures, missed, lost):
    too_short_to_lose = still(2, range(1, 20), left=200)
    got = figures(still(1, range(1, 61)) + too_short_to_lose, still(1, sorted({*range(1, 61)} - {*missed})))
    assert (got["lost_tracks"], got["tracks"]) == (lost, 1)


def test_an_ignored_row_counts_neither_way(figures):
    truth = still(1, [1, 2]) + still(2, [1, 2], left=100, score=0)
    got = figures(truth, still(1, [1, 2]) + still(2, [1], left=109))
    assert (got["labels"], got["false_alarms"], got["HOTA"]) == (2, 0, 100)


def test_an_ignored_area_hides_misses_and_false_alarms_but_not_a_match_across_its_edge(figures):
    area = np.array([[100, 0], [400, 0], [400, 100], [100, 100]])
    truth = still(1, [1], left=89) + still(2, [1], left=200)
    got = figures(truth, still(1, [1], left=93) + still(2, [1], left=300), ignore=[area])
    assert (got["labels"], got["misses"], got["false_alarms"]) == (1, 0, 0)


def test_minimum_height_is_the_longer_side(figures):
    lying, small = still(1, [1], width=50, height=15), still(2, [1], left=100, width=8, height=19)
    got = figures(lying + small, lying + still(3, [1], left=200, width=8, height=19), min_height=20)
    assert (got["labels"], got["misses"], got["false_alarms"]) == (1, 0, 0)


def test_detections_without_ids_are_scored_one_by_one(figures):
    got = figures(still(1, [1]) + still(2, [1], left=99), still(-1, [1]) + still(-1, [1], left=99))
    assert got["AP"] == got["MOTA"] == 100


def test_a_partly_labelled_clip_is_pointed_out_and_can_be_cut(figures, caplog):
    truth, found = still(1, range(1, 11)), still(1, range(1, 41))
    assert figures(truth, found, frames=range(10))["precision"] == 100
    assert not caplog.text
    assert figures(truth, found)["precision"] == 25
    assert "only frames 1-10" in caplog.text


def test_labels_made_with_a_frame_step_judge_only_their_frames(figures, caplog):
    got = figures(still(1, range(3, 60, 5)), still(1, range(1, 60)) + still(2, [8, 9], left=200))
    assert (got["misses"], got["false_alarms"]) == (0, 1)
    assert "one frame in 5" in caplog.text


def test_an_id_twice_in_a_frame_is_named_by_line(figures):
    with pytest.raises(InputError, match=r"found\.txt, line 3: id 4 is in this frame twice"):
        figures(still(1, [1]), still(4, [1, 2, 1]))


def test_labels_with_nobody_in_them_are_refused(figures):
    with pytest.raises(InputError, match="labels no people"):
        figures(still(1, [1], score=0), still(1, [1]))


def test_an_impossible_crowd_is_refused(figures):
    with pytest.raises(InputError, match="Frame 3 has over 2,000 boxes"):
        figures(still(1, [3]), still(-1, [3] * 2001))
