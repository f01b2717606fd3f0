import numpy as np
import pytest

from passerby import InputError
from passerby.formats.label_files import labelled_people, read_labels
from passerby.geometry import boxes
from passerby.geometry.ellipses import oriented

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


def test_mot17_classes(file):
    path = file("".join(f"1,{kind},1,1,9,20,{int(kind == 1)},{kind},0.8\n" for kind in (1, 3, 7)))
    labels = read_labels(path)
    assert (labels.ids.tolist(), labels.scores.tolist()) == ([1, 7], [1, 0])  # the car is no excuse for a box
    people, head_known, axis_known = labelled_people(path)
    assert people.tolist() == [[4.5, 10, 9, 20, 0, -1]]
    assert not head_known.any() and not axis_known.any()


def test_cvat_numbers_its_mot_classes_itself(file):
    file("car\nPerson\n", "labels.txt")
    assert read_labels(file("1,5,1,1,9,20,1,1,1.0\n1,6,1,1,9,20,1,2,1.0\n", "gt.txt")).ids.tolist() == [6]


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
