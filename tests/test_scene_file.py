import json
import random
import struct
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from passerby import Scene, SceneError
from passerby.scene.evidence import Evidence, Survey
from passerby.scene.floor import Floor
from passerby.scene.geometry import Geometry
from passerby.scene.network import check_network
from passerby.scene.regions import Regions


def network(*extra_nodes, side=32, **weights):
    weights = {"kernels": np.full((5, 6, 4, 4), 0.01, np.float32), **weights}
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["tiles"], ["x"], to=TensorProto.FLOAT),
            *extra_nodes,
            helper.make_node("Conv", ["x", "kernels"], ["logits"], strides=[4, 4]),
            helper.make_node("Sigmoid", ["logits"], ["maps"]),
        ],
        "detector",
        [helper.make_tensor_value_info("tiles", TensorProto.UINT8, ["n", 6, side, side])],
        [helper.make_tensor_value_info("maps", TensorProto.FLOAT, ["n", 5, side // 4, side // 4])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"person": "16"})
    return model


@pytest.fixture
def made():
    random = np.random.default_rng(0)
    return Scene(
        Geometry((640, 480), random.normal(size=(6, 2)), random.normal(size=6) * 50, (20.0, np.float32(90))),
        random.integers(0, 256, (24, 32, 3), np.uint8),
        Regions(
            random.integers(0, 2, (6, 8), np.uint8), random.random((6, 8)) > 0.5, (0.25, 0.5), (True, False)
        ),
        Evidence(
            61.5, 420, 0.9, ("More footage would be better.",), survey=Survey(None, 5.0, 20.0, 1.3, 0.05)
        ),
        "learned",
        network().SerializeToString(),
        "facebook/detr-resnet-50",
        floor=Floor((640, 480), ((5.0, 0.0, 0.0), (0.0, -1.0, 7.0), (0.0, 0.5, 1.0)), -0.1),
    )


@pytest.fixture
def saved(made, tmp_path):
    made.save(tmp_path / "door.scene")
    return tmp_path / "door.scene"


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(path, parts, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def test_a_scene_comes_back_exactly_and_saves_to_the_same_bytes(made, saved, tmp_path):
    loaded = Scene.load(saved)
    assert (loaded.name, loaded.floor) == (str(saved), made.floor)
    np.testing.assert_equal(vars(loaded.geometry), vars(made.geometry))
    np.testing.assert_equal(vars(loaded.regions), vars(made.regions))
    np.testing.assert_equal(loaded.background, made.background)
    assert (loaded.evidence, loaded.model, loaded.teacher) == (made.evidence, made.model, made.teacher)
    loaded.save(tmp_path / "again.scene")
    assert (tmp_path / "again.scene").read_bytes() == saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}


def test_other_detectors_need_no_model(made, saved):
    replace(made, detector="generic", model=b"", evidence=Evidence(7, 12)).save(saved)
    assert (Scene.load(saved).detector, Scene.load(saved).evidence.f_measure) == ("generic", None)


def test_what_is_no_scene_is_named(saved, tmp_path):
    (tmp_path / "empty.scene").touch()
    saved.write_bytes(saved.read_bytes()[:-100])
    for name, complaint in [("no", "No such file"), ("empty", "not a scene file"), ("door", "is damaged")]:
        with pytest.raises(SceneError, match=complaint) as caught:
            Scene.load(tmp_path / f"{name}.scene")
        assert f"{name}.scene" in str(caught.value)


def test_a_newer_version_is_named_whatever_else_changed(saved):
    rezip(saved, {"scene.json": '{"format": "passerby-scene", "version": 3, "geometry": "new"}'})
    with pytest.raises(SceneError, match="newer Passerby"):
        Scene.load(saved)


@pytest.mark.parametrize(
    ("section", "key", "value", "complaint"),
    [
        ("geometry", "size", [10**6, 480], r"geometry\.size"),
        ("geometry", "size", [16000, 480], "must be 40 to"),
        ("geometry", "height_range", [0.01, 90], "must be 8 to"),
        ("geometry", "height_range", [90, 20], "must be 8 to"),
        ("geometry", "height_range", [20, 1e300], "must be 8 to"),
        ("geometry", "height", [1e300] * 6, r"geometry\.height"),
        ("geometry", "height", [float("nan")] * 6, "not JSON"),
        ("geometry", "up", [[0, 1]] * 5, r"geometry\.up"),
        ("geometry", "round_radius", -1, r"geometry\.round_radius"),
        ("evidence", "verdict", "fine", r"evidence\.verdict"),
        ("evidence", "walks", [[[0, 0]]], r"evidence\.walks"),
        ("evidence", "walks", [[[0, 0], [9, 9]]] * 101, r"evidence\.walks"),
        ("evidence", "survey", {"doubt": "odd"}, r"survey\.doubt"),
        ("floor", "homography", [[0, 0, 1]] * 3, "no inverse"),
        ("floor", "homography", [[1e300, 0, 1]] * 3, r"floor\.homography"),
        ("floor", "distortion", 1, r"floor\.distortion"),
        ("floor", "size", [320, 240], "differ in size"),
        ("regions", "thresholds", [0.5, -1], r"regions\.thresholds"),
        ("regions", "thresholds", [0.5], "number of regions"),
        ("evidence", "remarks", ["\x1b[2J"], "control characters"),
    ],
)
def test_senseless_values_are_refused(saved, section, key, value, complaint):
    parts = parts_of(saved)
    manifest = json.loads(parts["scene.json"])
    manifest[section][key] = value
    rezip(saved, {**parts, "scene.json": json.dumps(manifest)})
    with pytest.raises(SceneError, match=complaint):
        Scene.load(saved)


def test_parts_that_would_unpack_past_the_limits_are_refused(saved):
    parts = parts_of(saved)
    png = parts["background.png"]
    vast = png[:8] + png_chunk(b"IHDR", struct.pack(">II", 16000, 16000) + png[24:29]) + png[33:]
    for changes, compression, complaint in [
        ({"scene.json": b" " * 10**6}, zipfile.ZIP_DEFLATED, "larger than"),
        ({"scene.json": b'{"x":' + b"[" * 60000}, zipfile.ZIP_DEFLATED, "not JSON"),
        ({"detector.onnx": bytes(10**7)}, zipfile.ZIP_DEFLATED, "larger than"),
        ({"background.png": vast}, zipfile.ZIP_DEFLATED, "16000x16000"),
        ({str(number): b"" for number in range(100)}, zipfile.ZIP_DEFLATED, "parts"),
        ({}, zipfile.ZIP_BZIP2, "cannot be unzipped"),
    ]:
        rezip(saved, parts | changes, compression)
        with pytest.raises(SceneError, match=complaint):
            Scene.load(saved)


def test_extra_parts_and_png_chunks_are_never_unpacked(made, saved, capfd):
    parts = parts_of(saved)
    png = parts["background.png"]
    comment = png_chunk(b"zTXt", b"note\0\0" + zlib.compress(bytes(10**7)))
    rezip(saved, parts | {"background.png": png[:33] + comment + png[33:], "../stray": b"x"})
    np.testing.assert_equal(Scene.load(saved).background, made.background)
    assert not (saved.parent.parent / "stray").exists()
    assert capfd.readouterr().err == ""


def node(operator, *inputs, output="y", **attributes):
    return helper.make_node(operator, list(inputs), [output], **attributes)


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (network(node("Loop", "x")), "may not use 'Loop'"),
        (network(node("Relu", "x", domain="com.example")), "may not use"),
        (network(node("Constant", value=network().graph)), "scene may not"),
        (network(node("Relu", "nowhere")), "loose node"),
        (network(node("Relu", "x", output="x")), "bad tensor"),
        (network(node("Cast", "x", to=TensorProto.STRING)), "malformed Cast"),
        (network(node("Conv", "x", "kernels", pads=[10**6] * 4)), "malformed Conv"),
        (network(node("Mul", "a", "b"), a=ones(30000, 1), b=ones(1, 30000)), "too much memory"),
        (network(node("Transpose", "x", perm=[1, 0, 2, 3])), "too much memory"),
        (network(node("Concat", "x", "x", axis=0)), "too much memory"),
        (network(node("Concat", *["x"] * 1000, axis=1)), "too much memory"),
        (network(node("Conv", "x", "a", pads=[16] * 4), a=ones(16, 6, 33, 33), side=128), "too much time"),
        (network(*[node("Relu", "x", output=str(n)) for n in range(600)]), "more than 512 nodes"),
        (network(kernels=ones(5, 6, 4, 4) * np.inf), "broken weights"),
        (network(kernels=ones(40, 6, 4, 4)), "heat maps"),
        (network(side=4096), "must take tiles"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_a_small_plain_network_is_accepted(model, complaint):
    with pytest.raises(ValueError, match=complaint):
        check_network(model.SerializeToString())


def test_a_model_cannot_reach_outside_itself(made, saved):
    external, with_function, other_format, unscaled = network(), network(), network(), network()
    onnx.external_data_helper.set_external_data(external.graph.initializer[0], "weights.bin")
    with_function.functions.add().name = "Relu"
    other_format.producer_name = "ORTM"
    unscaled.metadata_props[0].value = "0"
    for model, complaint in [
        (external, "scene may not"),
        (with_function, "scene may not"),
        (other_format, "not ONNX"),
        (unscaled, "person's height"),
    ]:
        replace(made, model=model.SerializeToString()).save(saved)
        with pytest.raises(SceneError, match=complaint):
            Scene.load(saved)


def mutated(content, generator):
    content = bytearray(content)
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(content))
        content[at : at + generator.choice([0, 1, 1, 1, 1, 4])] = generator.choice(
            [generator.randbytes(1), b"\0", b"\xff", b"9", b"\xff\xff\xff\x7f"]
        )
    return bytes(content)


@pytest.mark.parametrize("part", ["the zip", "scene.json", "regions.png", "detector.onnx"])
def test_fuzzed_scenes_load_or_raise_scene_error(saved, part, capfd):
    generator, whole, parts = random.Random(part), saved.read_bytes(), parts_of(saved)
    refused = 0
    for _ in range(600):
        if part in parts:
            rezip(saved, parts | {part: mutated(parts[part], generator)})
        else:
            saved.write_bytes(mutated(whole, generator))
        try:
            geometry = Scene.load(saved).geometry
            assert np.isfinite(geometry.standing_at(np.array([[0.0, 0.0], geometry.size]))).all()
        except SceneError as error:
            assert str(error).isprintable()
            refused += 1
    assert refused > 200
    assert capfd.readouterr() == ("", "")
