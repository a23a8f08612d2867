import base64
import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from tdlambda.plot.slider import slider


def shade(level):
    figure, ax = plt.subplots(figsize=(2, 1))
    ax.set(facecolor=(level, 0, 1 - level), xticks=[], yticks=[])
    return figure


def page(figure):
    return BeautifulSoup(figure._repr_html_(), "html.parser")


def picture(image):
    return Image.open(io.BytesIO(base64.b64decode(image["src"].split(",")[1]))).convert("RGB")


def test_each_frame_is_the_figure_drawn_for_its_value():
    images = page(slider(shade, [0, 0.5, 1], label="red", alt="A colour.")).select("img")
    assert [image["data-setting"] for image in images] == ["red = 0", "red = 0.5", "red = 1"]
    centres = [picture(image).getpixel((150, 75)) for image in images]
    np.testing.assert_allclose(centres, [(0, 0, 255), (128, 0, 128), (255, 0, 0)], atol=8)
    assert picture(images[0]).getpixel((0, 0)) == (255, 255, 255)


def test_start_is_shown_first_and_printed_even_after_rounding_error():
    figure = slider(shade, np.linspace(0, 1, 11), label="red", alt="A colour.", start=0.3)
    html = page(figure)
    (visible,) = html.select('img[style*="display:block"]')
    assert visible["data-setting"] == html.span.text == html.input["aria-valuetext"] == "red = 0.3"
    assert html.input["value"] == "3"
    assert visible["src"].endswith(base64.b64encode(figure._repr_png_()[0]).decode())


def test_text_stays_text():
    text = '"><script>x</script> & <b>'
    html = page(slider(lambda _: shade(0), [text, "other"], label=text, alt=text))
    assert {tag.name for tag in html.find_all()} == {"div", "img", "input", "span"}
    assert html.span.text == f"{text} = {text}"
    assert html.input["aria-label"] == text
    assert html.img["alt"].startswith(text)


def test_one_value_is_one_frame():
    assert len(slider(shade, [1], label="red", alt="A colour.").frames) == 1


def test_no_figure_is_left_open():
    slider(shade, [0, 1], label="red", alt="A colour.")
    assert plt.get_fignums() == []


def test_frames_of_long_noisy_curves_stay_small():
    paths = np.random.default_rng(0).normal(size=(5000, 5)).cumsum(axis=0)

    def draw(scale):
        figure, ax = plt.subplots(figsize=(7, 3.5))
        ax.plot(scale * paths)
        return figure

    per_frame = len(slider(draw, [1, 2], label="scale", alt="Walks.")._repr_html_()) / 2
    assert 3 * 12 * per_frame < 2e6


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"draw": 3}, TypeError, "draw must be a function"),
        ({"draw": lambda _: None}, TypeError, r"draw\(0\) must return a Matplotlib figure"),
        ({"values": 5}, TypeError, "values must be a sequence, got 5"),
        ({"values": []}, ValueError, "from 1 to 100 entries, got 0"),
        ({"values": range(10**12)}, ValueError, "from 1 to 100 entries, got more"),
        ({"start": 0.5}, ValueError, r"start must be one of values \(0, 1\), got 0.5"),
        ({"alt": " "}, ValueError, "alt must be some text"),
        ({"label": None}, ValueError, "label must be some text"),
    ],
)
def test_bad_input_is_named(change, error, message):
    with pytest.raises(error, match=message):
        slider(**{"draw": shade, "values": [0, 1], "label": "red", "alt": "A colour."} | change)


@pytest.mark.parametrize(
    ("values", "start", "index"),
    [([0.999, 0.99999, 1.0], 1, 2), ([1e2, 1e4, 1e5], 10000, 1), ([0, 0.1 * 3, 1 / 3], 0.3333, 2)],
)
def test_close_values_keep_their_own_labels_and_can_be_the_start(values, start, index):
    made = slider(lambda _: plt.figure(), values, label="γ", alt="Empty.", start=start)
    assert made.start == index and len(set(made.settings)) == 3
