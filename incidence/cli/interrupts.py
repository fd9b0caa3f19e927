"""Ctrl-C while numba compiles."""

import _thread
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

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
def reliable_interrupts() -> Iterator[None]:
    """Hold Ctrl-C back until it can be raised where it will not be lost."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
