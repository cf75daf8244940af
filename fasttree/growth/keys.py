"""A cell's key, as _kernels/core/cells.pxd makes it: an unsigned integer that orders as the cell does."""

from __future__ import annotations

import numpy as np

BLANK_KEY, ZERO_KEY = np.uint64(2**64 - 1), np.uint64(2**63)


def keys_of_codes(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.float64).view(np.uint64) | ZERO_KEY


def codes_of_keys(keys: np.ndarray) -> np.ndarray:
    return (keys ^ ZERO_KEY).view(np.float64).astype(np.int32)
