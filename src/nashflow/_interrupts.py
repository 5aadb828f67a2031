"""Stopping a long run at a point where its state is whole."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

terminated = threading.Event()
"""Set once a SIGTERM has been taken for Ctrl-C."""


def interrupt_on_sigterm() -> None:
    """Have SIGTERM do what Ctrl-C does. It is for the command line, which owns its process."""
    signal.signal(signal.SIGTERM, _terminate)


def _terminate(*_: object) -> None:
    if not terminated.is_set():  # `timeout` and schedulers may signal a process and then its group.
        terminated.set()
        signal.default_int_handler(signal.SIGTERM, None)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into an event for the caller to poll. A second one raises at once."""
    requested = threading.Event()
    usual: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: _terminate}
    ours = [n for n, handler in usual.items() if _may_handle() and signal.getsignal(n) is handler]

    def request(number: int, _: object) -> None:
        requested.set()
        if number == signal.SIGTERM:
            terminated.set()
        signal.signal(number, usual[number])

    for number in ours:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        for number in ours:
            signal.signal(number, usual[number])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C off until the block ends. Cutting an import short can crash the process."""
    with deferred_interrupt() as interrupted:
        yield
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextmanager
def saving_on_sigterm(save: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Hold SIGTERM back until the yielded function is called, or the block ends.

    Then `save` runs, and the signal does whatever it would have done.
    """
    handler, received = signal.getsignal(signal.SIGTERM), threading.Event()
    if handler in (signal.SIG_IGN, None) or not _may_handle():
        yield lambda: None
        return

    def hold() -> None:
        signal.signal(signal.SIGTERM, lambda *_: received.set())

    def let_through() -> None:
        signal.signal(signal.SIGTERM, handler)
        if received.is_set():
            received.clear()
            signal.raise_signal(signal.SIGTERM)

    def pause() -> None:
        if received.is_set():
            save()
            let_through()
            hold()

    hold()
    try:
        yield pause
    finally:
        let_through()


def _may_handle() -> bool:
    return threading.current_thread() is threading.main_thread()
