"""Ctrl-C while numba compiles or FLINT computes."""

import _thread
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

RETRY_SECONDS = 0.01


def _interrupt(number: int, frame: FrameType | None) -> None:
    # LLVM calls back into Python, and an exception raised there is printed and then ignored.
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(module.startswith("llvmlite") for module in modules):
        raise KeyboardInterrupt
    retry = threading.Timer(RETRY_SECONDS, _thread.interrupt_main)
    retry.daemon = True
    retry.start()


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    """Replace the handler of Ctrl-C, unless it is ignored or is that of a program that calls us."""
    before = signal.getsignal(signal.SIGINT)
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or before not in (signal.default_int_handler, _interrupt):
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def reliable_interrupts() -> AbstractContextManager[None]:
    """Hold Ctrl-C back until it can be raised where it will not be lost."""
    return _handled_by(_interrupt)


def killed_by_ctrl_c() -> AbstractContextManager[None]:
    """For a long call that does not return to Python to hear Ctrl-C, while nothing is written."""
    return _handled_by(signal.SIG_DFL)
