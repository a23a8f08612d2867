"""A figure that moves with no kernel and no network: pre-drawn frames behind a range input."""

import base64
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from itertools import islice
from numbers import Integral, Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

MAX_FRAMES = 100
DOTS_PER_INCH = 150
CSS_PIXELS_PER_INCH = 100  # as Jupyter shows other figures

# An attribute, not a script, so that it needs no ids and survives being copied to a slide.
_ON_INPUT = (
    "const box = this.closest('.td-slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((frame, i) => frame.style.display = i == this.value ? 'block' : 'none');"
    "box.querySelector('span').textContent = frames[this.value].dataset.setting;"
    "this.setAttribute('aria-valuetext', frames[this.value].dataset.setting)"
)


@dataclass(frozen=True, repr=False)
class Slider:
    """What `slider` returns. A notebook shows it as HTML, and print as the frame at `start`."""

    label: str
    alt: str
    settings: tuple[str, ...]
    frames: tuple[bytes, ...]
    start: int

    def __repr__(self) -> str:
        return f"<Slider over {self.label}: {len(self.frames)} frames>"

    def _size(self) -> dict[str, int]:
        dots = Image.open(io.BytesIO(self.frames[self.start])).size
        width, height = (n * CSS_PIXELS_PER_INCH // DOTS_PER_INCH for n in dots)
        return {"width": width, "height": height}

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.frames[self.start], self._size()

    def _image(self, i: int) -> str:
        data, setting = base64.b64encode(self.frames[i]).decode(), escape(self.settings[i])
        return (
            f'<img src="data:image/png;base64,{data}" alt="{escape(self.alt)} ({setting})" '
            f'data-setting="{setting}" '
            f'style="display:{"block" if i == self.start else "none"};width:100%">'
        )

    def _repr_html_(self) -> str:
        images = "".join(map(self._image, range(len(self.frames))))
        setting = escape(self.settings[self.start])
        return (
            f'<div class="td-slider" style="width:{self._size()["width"]}px;max-width:100%">'
            f'{images}<div style="display:flex;align-items:center;gap:1em">'
            f'<input type="range" min="0" max="{len(self.frames) - 1}" value="{self.start}" '
            f'aria-label="{escape(self.label)}" aria-valuetext="{setting}" autocomplete="off" '
            f'oninput="{_ON_INPUT}" onkeydown="if (/Arrow|Home|End|Page/.test(event.key)) '
            'event.stopPropagation()" style="flex:1;min-width:0;height:2em">'
            f'<span style="width:{max(map(len, self.settings)) + 2}ch;max-width:50%">{setting}'
            "</span></div></div>"
        )


def slider(
    draw: Callable[[Any], Figure], values: Iterable[Any], *, label: str, alt: str, start: Any = None
) -> Slider:
    """Draw one frame for each value, and put a slider under them.

    Parameters
    ----------
    draw : callable
        `draw(value)` returns a Matplotlib figure. Fix its axis limits, so that only the data move.
    values : iterable
        From 1 to 100 numbers or words, in the slider's order.
    label : str
        The name of what moves, as plain text. The slider reads "label = value".
    alt : str
        What the figure shows, for a reader who cannot see it.
    start : optional
        The value shown first, and in print. The default is the first.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> def draw(lam):
    ...     figure, ax = plt.subplots()
    ...     ax.bar(range(1, 11), (1 - lam) * lam ** np.arange(10))
    ...     ax.set(xlabel="n", ylabel="weight", ylim=(0, 1))
    ...     return figure
    >>> td.plot.slider(draw, [0, 0.5, 0.9], label="λ", alt="Weights of the n-step returns.")
    <Slider over λ: 3 frames>
    """
    if not callable(draw):
        raise TypeError(f"draw must be a function that returns a figure, got {draw!r:.60}")
    for name, text in [("label", label), ("alt", alt)]:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"{name} must be some text, got {text!r:.60}")
    if not isinstance(values, Iterable):
        raise TypeError(f"values must be a sequence, got {values!r:.60}")
    values = list(islice(values, MAX_FRAMES + 1))
    if not 1 <= len(values) <= MAX_FRAMES:
        found = "more" if values else 0
        raise ValueError(f"values must hold from 1 to {MAX_FRAMES} entries, got {found}")
    keys = [_text(value, 12) for value in values]  # 0.1 * 3 is 0.3
    digits = next(d for d in range(4, 13) if len({_text(v, d) for v in values}) == len(set(keys)))
    shown = [_text(value, digits) for value in values]
    start = values[0] if start is None else start
    found_at = [i for i, key in enumerate(keys) if key == _text(start, 12)]
    found_at += [i for i, text in enumerate(shown) if text == _text(start, digits)]
    if not found_at:
        raise ValueError(f"start must be one of values ({', '.join(shown):.200}), got {start!r}")
    return Slider(
        label,
        alt,
        settings=tuple(f"{label} = {text}" for text in shown),
        frames=tuple(_frame(draw, value) for value in values),
        start=found_at[0],
    )


def _text(value: Any, digits: int) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):.{digits}g}"
    return str(value)


def _frame(draw: Callable[[Any], Figure], value: Any) -> bytes:
    """A PNG with a palette: unlike an SVG, it stays small however many points are drawn."""
    figure = draw(value)
    if not isinstance(figure, Figure):
        raise TypeError(f"draw({value!r:.60}) must return a Matplotlib figure, got {figure!r:.60}")
    plt.close(figure)  # or a notebook would show every frame as well
    figure.set(dpi=DOTS_PER_INCH, facecolor="white")
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.FASTOCTREE)
    # Quantising averages the background with its near neighbours; make it white again.
    picture.putpalette([255 if level > 250 else level for level in picture.getpalette() or []])
    png = io.BytesIO()
    picture.save(png, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
    return png.getvalue()
