"""Views as SVG and GIF, from the command line and from Python."""

from io import BytesIO
from xml.etree import ElementTree as ET

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

import lanescope as api
from lanescope.gui.headless import choose, view_alone
from lanescope.gui.pictures import picture_bytes, picture_of
from tests.gui.driving import opened, queue_trace
from tests.gui.lane_views.looking import sample
from tests.support import SAMPLES

SVG = "{http://www.w3.org/2000/svg}"


def words_and_images(data):
    root = ET.fromstring(data)
    return [each.text for each in root.iter(f"{SVG}text")], len(list(root.iter(f"{SVG}image")))


def blurred(image):
    small = image.scaled(image.size() / 8, mode=Qt.SmoothTransformation).convertToFormat(
        QImage.Format_RGB32
    )
    return np.frombuffer(small.constBits(), np.uint8).astype(int)


@pytest.mark.parametrize(
    ("name", "choice", "word", "images"),
    [
        ("cost", "roofline", "matmul", 0),
        ("cost", "lines", "barrier", 0),
        ("code", "source", "barrier", 0),
        ("occupancy", "limits", "50%", 6),
        ("lanes", "time", "line", 4),
    ],
)
def test_an_svg_has_a_views_words_as_text_and_looks_like_it(window, name, choice, word, images):
    opened(window, sample("matmul"))
    view = view_alone(window, name)
    choose(window, view, choice)
    window.context.flush()
    data = picture_bytes(view, ".svg", 1)
    words, rasters = words_and_images(data)
    assert word in words and rasters == images
    wanted = picture_of(view)
    drawn = QImage(wanted.size(), wanted.format())
    with QPainter(drawn) as painter:
        QSvgRenderer(QByteArray(data)).render(painter)
    assert np.abs(blurred(drawn) - blurred(wanted)).mean() < 2


def test_a_traces_names_stay_text_in_an_svg(window):
    opened(window, queue_trace([(0, 0, 10)], ["<script>\x01&amp;"]))
    words, _ = words_and_images(picture_bytes(window.workspace.timeline(), ".svg", 1))
    assert any(word.startswith("<script>") and word.endswith("&amp;") for word in words)


def test_python_gets_an_animation_that_a_notebook_shows(tmp_path):
    shown = api.picture(sample("fill_idx"), "memory", steps=(6, 0), frames=4, size=(500, 320))
    with Image.open(BytesIO(shown.data)) as image:
        assert (image.format, image.n_frames, image.width) == ("GIF", 4, 500)
    assert "data:image/gif;base64," in shown._repr_mimebundle_()["text/html"]
    with pytest.raises(api.InputError, match=r"name it \.gif"):
        shown.save(tmp_path / "a.png")


def test_python_gets_named_versions_as_svg_and_is_told_what_a_view_lacks():
    named = {"a=b": SAMPLES / "lone_item.lanescope", "grid": SAMPLES / "lone_item_grid.lanescope"}
    words, images = words_and_images(api.picture(named, "roofline", format="svg").data)
    assert {"a=b", "grid"} <= set(words) and not images
    with pytest.raises(api.InputError, match="it has: Steps, Time"):
        api.picture(SAMPLES / "fill_idx.lanescope", "lanes", show="colours")
