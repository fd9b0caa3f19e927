"""Reading back what was drawn."""

import numpy as np


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def points(ax, gid):
    """The coordinates of the marks with this id."""
    data = (line.get_data_3d() if ax.name == "3d" else line.get_data() for line in drawn(ax, gid))
    return np.vstack([np.transpose(columns) for columns in data])


def segments(ax, gid):
    return np.array([one for lines in drawn(ax, gid) for one in lines.get_segments()])


def outlines(ax, gid):
    return [path.vertices for polygons in drawn(ax, gid) for path in polygons.get_paths()]


def nearest(places, point):
    return int(np.linalg.norm(places - point, axis=1).argmin())


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().texts]
