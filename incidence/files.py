"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from incidence.errors import InputError

FilePath = str | os.PathLike[str]


def require_writable(path: FilePath, *inputs: FilePath | None) -> None:
    """Refuse, before the work is done, an output that could not be saved or is also an input."""
    given = Path(path)
    sources = (Path(name) for name in inputs if name and name != "-")
    if given.is_file() and any(each.exists() and given.samefile(each) for each in sources):
        raise InputError(f"{path}: the output would replace the input")
    if given.is_dir():
        raise _failure(errno.EISDIR, path)
    # Renaming onto a file would get past its protection.
    if given.exists() and not os.access(given, os.W_OK):
        raise _failure(errno.EACCES, path)
    folder = given.resolve().parent
    if not _is_stream(given) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise _failure(errno.EACCES if folder.is_dir() else errno.ENOENT, path)


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which cannot be replaced."""
    return path.exists() and not path.is_file()


def _failure(number: int, path: FilePath) -> OSError:
    cause = "its folder does not exist" if number == errno.ENOENT else os.strerror(number)
    return OSError(number, cause, os.fspath(path))


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error."""
    require_writable(path)
    target = Path(path).resolve()
    draft = target.parent / f".{secrets.token_hex(6)}.part"
    try:
        if _is_stream(Path(path)):
            with open(path, "wb") as stream:
                yield stream
            return
        with open(draft, "xb") as stream:
            # Before the first byte, so that a private file is never readable by others.
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno in (None, errno.EPIPE) or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
