"""A matplotlib renderer that writes plain TikZ, with text as nodes. It needs no TeX to run."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Transform

from incidence.latex import escaped

PREAMBLE = r"\providecommand{\mathdefault}[1]{#1}%"
DOCUMENT = r"""\documentclass{article}
\usepackage{tikz}
\newsavebox{\drawing}
\begin{document}
\begin{lrbox}{\drawing}%%
%s\end{lrbox}
%% The page is cut to the picture.
\hoffset=-1in \voffset=-1in
\ifdefined\pagewidth \let\pdfpagewidth\pagewidth \let\pdfpageheight\pageheight \fi
\pdfpagewidth=\dimexpr\wd\drawing+8pt\relax
\pdfpageheight=\dimexpr\ht\drawing+\dp\drawing+8pt\relax
\shipout\vbox{\kern4pt\hbox{\kern4pt\usebox{\drawing}}}
\end{document}
"""


def _with_mathematics(text: str) -> str:
    parts = re.split(r"(?<!\\)\$", text)
    return "".join(
        f"${part.replace('−', '-')}$" if place % 2 else escaped(part.replace(r"\$", "$"))
        for place, part in enumerate(parts)
    )


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _point(x: float, y: float) -> str:
    return f"({_number(x)},{_number(y)})"


class TikzRenderer(RendererBase):
    """Collects TikZ commands, in printer's points. `store` saves an image and returns its name."""

    def __init__(self, size: tuple[float, float], store: Callable[[Any], str]) -> None:
        super().__init__()
        self.size, self.store = size, store
        self.commands: list[str] = []
        self.colours: dict[str, str] = {}

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self.size

    def option_scale_image(self) -> bool:
        return True

    def option_image_nocomposite(self) -> bool:
        return True

    def _paint(self, role: str, colour: Any, alpha: float) -> list[str]:
        code = "".join(f"{round(255 * part):02X}" for part in colour[:3])
        name = self.colours.setdefault(code, f"ink{len(self.colours) + 1}")
        return [f"{role}={name}", *[f"{role} opacity={_number(alpha)}"] * bool(alpha < 1)]

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        options, stroke = [], gc.get_rgb()
        if rgbFace is not None:
            alpha = gc.get_alpha() if gc.get_forced_alpha() else (*rgbFace, 1)[3]
            options += self._paint("fill", rgbFace, alpha) if alpha else []
        if gc.get_linewidth() and stroke[3]:
            options += self._paint("draw", stroke, stroke[3])
            options.append(f"line width={_number(gc.get_linewidth())}bp")
            if (cap := gc.get_capstyle()) != "butt":
                options.append(f"line cap={'round' if cap == 'round' else 'rect'}")
            dashes: Any = gc.get_dashes()[1]
            if dashes is not None and len(dashes):
                steps = (f"{('on', 'off')[i % 2]} {_number(x)}bp" for i, x in enumerate(dashes))
                options.append(f"dash pattern={' '.join(steps)}")
        if not options or not len(outline := _outline(path, transform)):
            return
        command = f"\\path[{', '.join(options)}] {outline};"
        if (box := gc.get_clip_rectangle()) is not None:
            corners = transform.transform(path.vertices)
            low, high = box.padded(0.5).get_points()
            if (corners < low).any() or (corners > high).any():
                clip = f"\\clip {_point(*box.min)} rectangle {_point(*box.max)};"
                command = f"\\begin{{scope}}{clip} {command}\\end{{scope}}"
        self.commands.append(command)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        # TeX's font has other widths, so the text is anchored where it was aligned.
        alignment = "left" if mtext is None else mtext.get_horizontalalignment()
        if angle == 90 and mtext is not None and mtext.get_rotation_mode() != "anchor":
            alignment = {"top": "right", "bottom": "left"}.get(mtext.get_va(), "center")
        share, anchor = {"left": (0, " west"), "center": (0.5, ""), "right": (1, " east")}[
            alignment
        ]
        run = share * self.get_text_width_height_descent(s, prop, ismath)[0]
        place = _point(x + run * np.cos(np.radians(angle)), y + run * np.sin(np.radians(angle)))
        size = _number(prop.get_size_in_points())
        font = f"\\fontsize{{{size}}}{{{size}}}\\selectfont"
        font += r"\bfseries" * (prop.get_weight() in ("bold", 700))
        font += r"\itshape" * (prop.get_style() != "normal")
        options = [f"anchor=base{anchor}", f"font={font}"]
        options += self._paint("text", gc.get_rgb(), gc.get_rgb()[3])
        options += [f"rotate={_number(angle)}"] * bool(angle)
        text = _with_mathematics(s) if ismath else escaped(s)
        self.commands.append(f"\\node[{', '.join(options)}] at {place} {{{text}}};")

    def draw_image(
        self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None
    ) -> None:
        if transform is None:
            transform = Affine2D().scale(im.shape[1], im.shape[0])
        corners = transform.transform([(0, 0), (1, 1)]) + np.array([x, y])
        width, height = corners[1] - corners[0]
        name = self.store(im[:: -1 if height > 0 else 1, :: 1 if width > 0 else -1])
        size = f"width={_number(abs(width))}bp, height={_number(abs(height))}bp"
        place = _point(*corners.min(axis=0))
        self.commands.append(
            f"\\node[anchor=south west] at {place} {{\\includegraphics[{size}]{{{name}}}}};"
        )


def _outline(path: Path, transform: Transform) -> str:
    words, last = [], np.zeros(2)
    for values, code in path.iter_segments(transform, simplify=False):
        points = values.reshape(-1, 2)
        if code == Path.CURVE3:
            points = np.array(
                [(last + 2 * points[0]) / 3, (points[1] + 2 * points[0]) / 3, points[1]]
            )
        shown, last = [_point(*point) for point in points], points[-1]
        if code == Path.CLOSEPOLY:
            words.append("-- cycle")
        elif len(shown) == 3:
            words.append(f".. controls {shown[0]} and {shown[1]} .. {shown[2]}")
        else:
            words.append("-- " * bool(code == Path.LINETO) + shown[0])
    # TeX reads lines of limited length.
    return "\n  ".join(" ".join(words[start : start + 6]) for start in range(0, len(words), 6))


def tikz_picture(figure: Figure, store: Callable[[Any], str], document: bool = False) -> str:
    """The figure as a `tikzpicture`, or as a whole document of one page."""
    dpi = figure.dpi
    backgrounds = [figure.patch, *(ax.patch for ax in figure.axes)]
    hidden = [p for p in backgrounds if p.get_visible() and p.get_facecolor() == (1, 1, 1, 1)]
    try:
        figure.dpi = 72
        for patch in hidden:
            patch.set_alpha(0)
        renderer = TikzRenderer((figure.bbox.width, figure.bbox.height), store)
        figure.draw(renderer)
    finally:
        figure.dpi = dpi
        for patch in hidden:
            patch.set_alpha(None)
    lines = [
        r"\begin{tikzpicture}[x=1bp, y=1bp, inner sep=0pt, outer sep=0pt, line join=round]",
        PREAMBLE,
        *(f"\\definecolor{{{name}}}{{HTML}}{{{code}}}" for code, name in renderer.colours.items()),
        *renderer.commands,
        "\\end{tikzpicture}%\n",
    ]
    return DOCUMENT % "\n".join(lines) if document else "\n".join(lines)
