"""Every notebook runs from top to bottom, and is stored without outputs."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def outputs_of(notebook):
    """The cells' outputs and those inside widgets, where an error does not stop the run."""
    for cell in notebook.cells:
        yield from cell.get("outputs", [])
    for widgets in notebook.metadata.get("widgets", {}).values():
        for widget in widgets["state"].values():
            yield from widget["state"].get("outputs", [])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert list(outputs_of(notebook)) == []


@pytest.mark.parametrize(
    "path",
    [NOTEBOOKS[0], *(pytest.param(path, marks=pytest.mark.slow) for path in NOTEBOOKS[1:])],
    ids=lambda path: path.stem,
)
def test_notebook_runs(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()

    outputs = list(outputs_of(notebook))
    assert outputs
    assert [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"] == []
    shown = [o["data"] for o in outputs if o["output_type"] == "execute_result"]
    bare = [data["text/plain"] for data in shown if set(data) == {"text/plain"}]
    assert [text for text in bare if text.startswith("<")] == []
