"""The default teacher in integers, and other generic detectors as small models with random weights."""

import numpy as np
import pytest
from staging import SIZE, real_frames

import passerby
from passerby.detectors.search import map_back
from passerby.geometry import boxes as oriented
from passerby.scene.picture import Picture
from passerby.scene.tiles import TileShape
from passerby.settings import DEFAULT_TEACHER

pytestmark = pytest.mark.slow

CLASSES = {"id2label": {0: "dog", 1: "Person"}}
DECODER = {"d_model": 32, "decoder_layers": 2, "decoder_ffn_dim": 32, "num_queries": 60}


def made(kind):
    """A model's configuration and its processor, which states a size as those of released models do."""
    import transformers as t

    resnet = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4, "out_indices": [2, 3, 4]}
    hybrid = {
        "encoder_in_channels": [8] * 3,
        "encoder_hidden_dim": 32,
        "encoder_ffn_dim": 32,
        "decoder_in_channels": [32] * 3,
        "backbone_config": t.RTDetrResNetConfig(**resnet, layer_type="basic"),
    }
    match kind:
        case "DETR":
            backbone = t.ResNetConfig(**resnet, layer_type="basic")
            config = t.DetrConfig(backbone_config=backbone, encoder_layers=1, **DECODER, **CLASSES)
            return config, t.DetrImageProcessor()
        case "RT-DETR":
            return t.RTDetrConfig(**hybrid, **DECODER, **CLASSES), t.RTDetrImageProcessor()
        case "D-FINE":
            return t.DFineConfig(**hybrid, **DECODER, **CLASSES), t.RTDetrImageProcessor()
        case "RF-DETR":
            backbone = t.RfDetrDinov2Config(
                hidden_size=24, num_hidden_layers=2, num_attention_heads=2, out_indices=[1, 2]
            )
            config = t.RfDetrConfig(backbone_config=backbone, group_detr=1, **DECODER, **CLASSES)
            return config, t.RfDetrImageProcessor(size={"height": 560, "width": 560})


def saved(folder, config, processor):
    import torch
    import transformers

    torch.manual_seed(0)
    model = transformers.AutoModelForObjectDetection.from_config(config)
    for weight in model.parameters():
        if weight.ndim == 4:  # or features fade to nothing, and every query lands on one spot at the edge
            torch.nn.init.kaiming_normal_(weight)
    for name, bias in model.named_parameters():
        if "class" in name and name.endswith("bias") and len(bias) in (2, 3):
            bias.data[1] = 20  # so that it takes everything for a person
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "threshold"), [("DETR", 0.8), ("RT-DETR", 0.5), ("D-FINE", 0.5), ("RF-DETR", 0.5)]
)
def test_any_transformers_detector_answers_for_tiles(tmp_path, kind, threshold):
    from passerby.detectors.generic import GenericDetector

    detector = GenericDetector(saved(tmp_path, *made(kind)), download=False)
    tiles = np.random.default_rng(0).integers(16, 235, (11, 3, 184, 160), np.uint8)
    rows = detector.detect(tiles, np.zeros(len(tiles), int))
    assert detector.threshold == threshold
    assert len(rows) and set(rows[:, 0]) <= set(range(len(tiles)))
    assert (rows[:, 5] > threshold).all()


def test_a_detector_that_cannot_run_is_named_at_once(tmp_path):
    config, processor = made("RT-DETR")
    processor.size["width"] = 504
    with pytest.raises(passerby.LearningError, match="Cannot run the generic detector"):
        passerby.learn("no such footage.mp4", teacher=saved(tmp_path, config, processor))


def test_a_mistyped_teacher_is_named_before_any_footage_is_read(tmp_path):
    with pytest.raises(passerby.LearningError, match=tmp_path.name):
        passerby.learn("no such footage.mp4", teacher=str(tmp_path))


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "CUDA 1"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(passerby.InputError, match=device):
        passerby.learn("no such footage.mp4", device=device)


def test_the_default_teacher_sees_the_same_people_in_integers(monkeypatch):
    from passerby.detectors import generic

    view, shape = np.array([[384, 288, 576, 576, 0, -1.0]]), TileShape(768, 576, 576)
    tiles = [Picture.from_bgr(bgr, SIZE).cut(view, shape)[0] for bgr in real_frames()[:90:30]]

    def people():
        rows = generic.GenericDetector(DEFAULT_TEACHER, device="cpu").find_objects(tiles)
        return [map_back(rows[rows[:, 0] == n], view.repeat(3, 0), shape) for n in range(3)]

    quick = people()
    monkeypatch.setattr(generic, "quantise_backbone", lambda *_: None)
    fits = np.concatenate(
        [oriented.iou(a.boxes[a.scores > 0.95], b.boxes).max(1) for a, b in zip(people(), quick, strict=True)]
    )
    assert len(fits) >= 6
    assert fits.min() > 0.7 and np.median(fits) > 0.9
