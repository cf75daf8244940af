"""Passes over a CSV file's bytes, for the two things that Arrow's reader does not report."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

cdef enum:
    LINE_FEED = 10
    RETURN = 13
    SPACE = 32
    QUOTE = 34
    ZERO = 48
    LOWER_CASE_BIT = 32
    LOWER_X = 120


cdef inline bint ends_line(uint8_t byte) noexcept nogil:
    return (byte == LINE_FEED) | (byte == RETURN)


cdef inline bint ends_cell(uint8_t byte, uint8_t separator) noexcept nogil:
    return (byte == separator) | ends_line(byte)


cdef inline Py_ssize_t next_quote(uint8_t[::1] text, Py_ssize_t start) noexcept nogil:
    """The position of the first quote from `start` on, or the length of the text."""
    if start >= text.shape[0]:
        return text.shape[0]
    cdef uint8_t* found = <uint8_t*> memchr(&text[start], QUOTE, text.shape[0] - start)
    return text.shape[0] if found == NULL else found - &text[0]


cdef inline Py_ssize_t last_line_end(uint8_t[::1] text, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The position after the last line end between `start` and `stop`, or 0."""
    while stop > start:
        if ends_line(text[stop - 1]):
            return stop
        stop -= 1
    return 0


def whole_rows(uint8_t[::1] text, uint8_t separator):
    """Return how many bytes of `text` are whole rows, and whether the next row has a runaway quote.

    A runaway quote was never closed, and seems to end at a quote in the middle of a later line's cell.
    An opening quote that follows spaces is moved in front of them, where Arrow recognises it.
    """
    cdef Py_ssize_t size = text.shape[0], position = 0, end = 0, quote, start, after
    cdef bint runaway = False
    if size > 0 and text[size - 1] == RETURN:
        size -= 1  # its line feed may be yet to come
    with nogil:
        while position < size and not runaway:
            quote = min(next_quote(text, position), size)
            end = max(end, last_line_end(text, position, quote))
            if quote == size:
                break
            start = quote
            while start > position and text[start - 1] == SPACE and separator != SPACE:
                start -= 1
            position = quote + 1
            if start > 0 and not ends_cell(text[start - 1], separator):
                continue  # inside a cell, as in 5" disk, it is a plain character
            text[quote] = text[start]
            text[start] = QUOTE

            position = next_quote(text, position) + 1
            while position < size and text[position] == QUOTE:
                position = next_quote(text, position + 1) + 1
            after = position
            while after < size and text[after] == SPACE and separator != SPACE:
                after += 1
            if after < size and not ends_cell(text[after], separator):
                runaway = last_line_end(text, quote, position) > 0
    return end, runaway


def may_hold_codes(const uint8_t[::1] text, uint8_t separator):
    """Whether some cell may start like 007 or 0x1F, which Arrow would take for a whole number."""
    cdef Py_ssize_t position
    cdef uint8_t before, after, found = 0
    if text.shape[0] > 1 and text[0] == ZERO:
        found = continues_code(text[1])
    with nogil:
        # With no branch and no early exit, the compiler turns this into vector code.
        for position in range(1, text.shape[0] - 1):
            before = text[position - 1]
            after = text[position + 1]
            found |= (
                (text[position] == ZERO) & ((before == separator) | (before <= QUOTE)) & continues_code(after)
            )
    return found != 0


cdef inline uint8_t continues_code(uint8_t byte) noexcept nogil:
    return (<uint8_t> (byte - ZERO) < 10) | (<uint8_t> (byte | LOWER_CASE_BIT) == LOWER_X)
