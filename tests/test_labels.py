import zipfile
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from recorders import record
from walkers import people_at

from passerby import InputError
from passerby.evaluation import evaluate, evaluate_files
from passerby.formats import label_files
from passerby.formats.cvat import CvatWriter
from passerby.formats.jsonl import JsonLinesWriter
from passerby.formats.label_files import labelled_people, read_labels
from passerby.formats.mot import MotWriter
from passerby.geometry import boxes
from passerby.geometry.ellipses import oriented
from passerby.video import Video

MOT = "1,7,11.5,21,20,50,1,-1,-1,-1\n2,7,13.25,21,20,50,0.5,-1,-1,-1\n"


@pytest.fixture
def file(tmp_path):
    def file(text, name="labels.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return file


def cvml(*objects, groups=""):
    return (
        '<?xml version="1.0"?><dataset name="x">\n<frame number="4"><objectlist>\n'
        + "\n".join(objects)
        + f"</objectlist><grouplist>{groups}</grouplist></frame></dataset>"
    )


def cvml_object(identity, degrees, width, height, role="walker", tag="object"):
    return (
        f'<{tag} id="{identity}"><orientation>{degrees}</orientation>'
        f'<box xc="100" yc="80" w="{width}" h="{height}"/>'
        f"<hypothesislist><hypothesis><role>{role}</role></hypothesis></hypothesislist></{tag}>"
    )


def cvat(*tracks):
    return "<annotations>\n<version>1.1</version>\n" + "\n".join(tracks) + "</annotations>"


def cvat_track(identity, label="person", more="", inside="", xbr=110):
    return (
        f'<track id="{identity}" label="{label}">'
        f'<box frame="3" xtl="90" ytl="50" xbr="{xbr}" ybr="110" {more}>{inside}</box></track>'
    )


SAVED_AS = {
    "plain": MOT,
    "windows": "\ufeff" + MOT.replace("\n", "\r\n"),
    "old mac": MOT.replace("\n", "\r"),
    "european": "sep=;\n" + MOT.replace(",", ";").replace(".", ",") + ";;;;\n",
    "tabs": MOT.replace(",", "\t"),
    "spaces": MOT.replace(",", "  "),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in MOT.split()),
    "title in Latin-1": "Caméra du hall, mardi\n\n".encode("latin-1") + MOT.encode(),
    "header": "Frame,ID,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT,
    "columns moved": "id,frame,score,width,height,left,top\n7,1,1,20,50,11.5,21\n7.0,2,5e-1,20,50,13.25,21",
    "world coordinates": MOT.replace("-1,-1,-1", "3,7,0"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_mot_reads_the_same_however_it_was_saved(file, way):
    labels = read_labels(file(SAVED_AS[way], "labels.csv"))
    assert (labels.frames.tolist(), labels.ids.tolist(), labels.scores.tolist()) == ([0, 1], [7, 7], [1, 0.5])
    assert labels.xyxy.tolist() == [[10.5, 20, 30.5, 70], [12.25, 20, 32.25, 70]]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("3,7,n/a,21,20,50,1", "left should be a number, not 'n/a'"),
        ("3,7,11,nan,20,50,1", "top should be a number"),
        ("3,7,11,21,20", "height is missing"),
        ("0,7,11,21,20,50,1", "frame should be a whole number from 1"),
        ("3,7.5,11,21,20,50,1", "id should be a whole number"),
        ("3,7,11,21,-20,50,1", "cannot be negative"),
        ('3,7,"1,234",21,20,50,1', "thousands or decimals"),
        ("3,7,11,5,21,20,50,1,-1,-1,-1", "it has 11 values"),
        ("3," * 40_000, "characters long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_row_is_named_by_file_and_line(file, row, problem):
    with pytest.raises(InputError, match=rf"labels\.txt, line 4: .*{problem}"):
        read_labels(file(f"{MOT}\n{row}\n"))


@pytest.mark.parametrize(
    ("content", "name", "problem"),
    [
        (MOT.encode("utf-16"), "a.txt", "not UTF-8"),
        ("Dear all\nno labels today\n", "a.txt", "line 1: this is not a table"),
        ("frame,id,left,top\n", "a.txt", "no column named 'width'"),
        ("<html><body/></html>", "a.xml", "neither CVML nor CVAT"),
        ("<annotations>\n<track>", "a.xml", "line 2: bad XML"),
        ("", "a.xml", "line 1: bad XML"),
        ('<?xml version="1.0" encoding="nope"?><annotations/>', "a.xml", "bad XML"),
        ("not packed", "a.zip", "not a zip file"),
        ("<a>" * 100, "a.xml", "nested"),
        ('<annotations><image id="0"><box/></image></annotations>', "a.xml", "CVAT for images"),
        (cvat(cvat_track(0), cvat_track(1, xbr="wide")), "a.xml", "line 4: xbr should be a number"),
        (cvat(cvat_track(0, "car"), cvat_track(1, "dog")), "a.xml", "labels car, dog"),
        (cvml(cvml_object(0, "up", 9, 9)), "a.xml", "line 3: orientation should be a number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_gets_a_message_with_its_cause(file, content, name, problem):
    with pytest.raises(InputError, match=problem):
        read_labels(file(content, name))


def test_motchallenge_classes(file):
    path = file("".join(f"1,{kind},1,1,9,20,{int(kind == 1)},{kind},0.8\n" for kind in (1, 3, 6, 7)))
    labels = read_labels(path)
    assert (labels.ids.tolist(), labels.scores.tolist()) == ([1, 6, 7], [1, 0, 0])  # a car excuses no box
    people, head_known, axis_known = labelled_people(path)
    assert people.tolist() == [[4.5, 10, 9, 20, 0, -1]]
    assert not head_known.any() and not axis_known.any()


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("packed", [False, True])
def test_cvat_numbers_its_mot_classes_itself_and_its_pixels_from_0(file, tmp_path, packed):
    members = {"labels.txt": "car\nPerson", "gt.txt": "1,5,1,1,9,20,1,1,1.0\r\n1,6,10,30,9,20,1,2,1.0\r\n"}
    if packed:
        path = zipped(tmp_path / "task.zip", {f"gt/{name}": text for name, text in members.items()})
    else:
        *_, path = (file(text, name) for name, text in members.items())
    labels = read_labels(path)
    assert (labels.frames.tolist(), labels.ids.tolist()) == ([0], [6])
    assert labels.xyxy.tolist() == [[10, 30, 19, 50]]


def test_cvats_zip_is_paired_by_name_unless_it_was_unpacked(file, tmp_path):
    (truth := tmp_path / "truth").mkdir()
    results = file("4,1,91,51,20,60\n", "door.txt")
    zipped(truth / "door.zip", {"annotations.xml": cvat(cvat_track(0)), "images/0.png": ""})
    assert evaluate(results, truth).total.figures()["recall"] == 100
    (truth / "door.xml").write_text(cvat(cvat_track(0), cvat_track(1)))
    assert evaluate(results, truth).total.figures()["recall"] == 50


@pytest.mark.parametrize(
    ("members", "method", "problem"),
    [
        ({"a.json": "{}"}, zipfile.ZIP_DEFLATED, "not CVAT's export"),
        ({"annotations.xml": " " * 2000}, zipfile.ZIP_DEFLATED, "Unpack it first"),
        ({"annotations.xml": cvat()}, zipfile.ZIP_BZIP2, "Unpack it first"),
        ({"gt/gt.txt": "1,1,x,1,9,20"}, zipfile.ZIP_STORED, r"a\.zip.gt/gt\.txt, line 1: left should be"),
    ],
)
def test_a_wrong_zip_gets_a_message_with_its_cause(tmp_path, monkeypatch, members, method, problem):
    monkeypatch.setattr(label_files, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match=problem):
        read_labels(zipped(tmp_path / "a.zip", members, method))


def test_a_damaged_zip_is_refused_or_read_whole(tmp_path):
    whole = zipped(path := tmp_path / "a.zip", {"annotations.xml": cvat(cvat_track(0))}).read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert read_labels(path).xyxy.tolist() == [[90, 50, 110, 110]]
        except InputError as error:
            assert "a.zip" in str(error)


def test_xml_entities_neither_read_files_nor_multiply(file):
    track = cvat(cvat_track(0, inside='<attribute name="score">&e9;</attribute>'))
    outside = f'<!ENTITY e9 SYSTEM "{file("0.5", "other.txt").as_uri()}">'
    laughs = '<!ENTITY e0 "1">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (outside, laughs):
        with pytest.raises(InputError, match="bad XML"):
            read_labels(file(f"<!DOCTYPE annotations [{entities}]>{track}", "a.xml"))


def test_a_mistake_far_down_an_xml_file_is_named_by_its_line(file):
    with pytest.raises(InputError, match="line 70004: xbr"):
        read_labels(file(cvat("\n" * 70_000, cvat_track(0, xbr="wide")), "a.xml"))


@pytest.mark.parametrize(("degrees", "stored", "left"), [(0, (80, 96), 8), (90, (96, 80), 32)])
def test_cvat_boxes_are_in_stored_pixels_of_the_upright_picture(tmp_path, degrees, stored, left):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    clip = record(tmp_path / "clip.mp4", 3, size=(80, 96), prepare=prepare)
    frames = [people_at(n, [(24, 40)], height=40, degrees=lean) for n, lean in enumerate((0, 35, 200))]
    with Video(clip) as video:
        for kind, name in ((CvatWriter, "a.xml"), (JsonLinesWriter, "a.jsonl"), (MotWriter, "a.txt")):
            writer = kind(tmp_path / name, video)
            for people in frames:
                writer.write(people)
            writer.close(complete=True)
    root = ElementTree.parse(xml := tmp_path / "a.xml")
    assert tuple(int(side.text) for side in root.find("meta/task/original_size")) == stored
    assert float(root.find("track/box").get("xtl")) == left

    shown = np.concatenate([people.corners for people in frames])
    assert boxes.corners(labelled_people(xml, video.size)[0]) == pytest.approx(shown, abs=0.05)
    assert evaluate(tmp_path / "a.jsonl", xml).total.figures()["HOTA"] == 100
    for files in ((tmp_path / "a.txt", xml), (xml, tmp_path / "a.txt")):
        scored = evaluate_files({"a": files}, ignore=(), min_height=0, frames=None, videos={"a": clip})
        assert scored.total.figures()["HOTA"] == 100


def test_cvml_gives_true_lengths_along_an_axis_without_bags_or_groups(file):
    lean = np.radians(135)
    person = np.array([[100, 80, 22, 60, np.cos(lean), -np.sin(lean)]])
    left, top, right, bottom = boxes.xyxy(person)[0]
    objects = cvml_object(0, 135, right - left, bottom - top), cvml_object(1, 90, 9, 9, "leaving object")
    path = file(cvml(*objects, groups=cvml_object(0, 90, 70, 70, tag="group")), "a.XML")
    people, head_known, axis_known = labelled_people(path)
    assert people == pytest.approx(person, rel=0.01)
    assert (head_known.tolist(), axis_known.tolist(), read_labels(path).frames.tolist()) == ([0], [1], [4])


def test_cvat_rotation_is_clockwise_and_carries_the_head(file):
    path = file(cvat(cvat_track(0, more='rotation="90"'), cvat_track(1)), "a.xml")
    people, head_known, axis_known = labelled_people(path)
    assert people == pytest.approx(np.array([[100, 80, 20, 60, 1, 0], [100, 80, 20, 60, 0, -1]]))
    assert head_known.tolist() == axis_known.tolist() == [True, False]
    assert read_labels(path).xyxy[0] == pytest.approx([70, 70, 130, 90])


def test_cvat_leaves_out_other_things_and_flags_ignored_ones(file):
    tracks = (
        cvat_track(0, "Pedestrian"),
        cvat_track(1, "car"),
        cvat_track(2, "Pedestrian", more='outside="1"'),
        cvat_track(3, "Pedestrian", inside='<attribute name="ignored">true</attribute>'),
        cvat_track(4, "ignore"),
    )
    labels = read_labels(file(cvat(*tracks), "a.xml"))
    assert (labels.ids.tolist(), labels.scores.tolist()) == ([0, 3, 4], [1, 0, 0])


def test_people_cut_off_by_the_edge_do_not_calibrate(file):
    path = file("1,1,1,20,9,30\n1,2,40,20,9,30\n1,3,60,71,9,30\n")
    assert labelled_people(path, (100, 100))[0][:, 0].tolist() == [43.5]
    with pytest.raises(InputError, match="no people inside a 20x20 picture"):
        labelled_people(path, (20, 20))


def test_oriented_undoes_xyxy():
    rng = np.random.default_rng(0)
    angles, heights = rng.uniform(0, 2 * np.pi, 500), rng.uniform(20, 300, 500)
    widths = heights * rng.uniform(0.25, 0.5, 500)
    people = np.column_stack([rng.random((500, 2)), widths, heights, np.cos(angles), np.sin(angles)])
    assert oriented(boxes.xyxy(people), people[:, 4:])[:, 3] == pytest.approx(heights, rel=0.05)
