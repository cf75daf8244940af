"""Stopping a long kernel. Ctrl-C reaches only the main thread, which then calls off the work that it started."""

import threading

from cpython.exc cimport PyErr_CheckSignals

_own = threading.local()


def watched_events():
    """The events, any of which calls off this thread's work."""
    return getattr(_own, "events", ())


def watch(events):
    _own.events = events


def raise_if_called_off():
    for event in watched_events():
        if event.is_set():
            raise InterruptedError


cdef int check_interrupt() except -1 with gil:
    PyErr_CheckSignals()
    raise_if_called_off()
    return 0
