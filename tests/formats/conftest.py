import pytest

from incidence import InputError, load, load_all


@pytest.fixture
def file_of(tmp_path):
    """A file with this text or these bytes, and this extension."""

    def write(content, extension):
        path = tmp_path / f"input.{extension}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(file_of):
    return lambda content, extension, d=None, **options: load(
        file_of(content, extension), d, **options
    )


@pytest.fixture
def refusal(file_of):
    """The one-line message that refuses a file, without the file's name that it starts with."""

    def message(content, extension, d=None, kind=InputError, **options):
        path = file_of(content, extension)
        with pytest.raises(kind) as caught:
            list(load_all(path, d, **options))
        text = str(caught.value)
        assert text.startswith(f"{path}: ")
        assert text.isprintable()
        return text.removeprefix(f"{path}: ")

    return message
