"""Mappings from output points to input points."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks


class Transform:
    """Maps a point of the output to a point of the input, in world space, as in ITK."""

    def __init__(self, matrix: ArrayLike) -> None:
        given = _checks.numbers(matrix, "matrix")
        ndim = given.shape[1] - 1 if given.ndim == 2 else 0
        parts = _checks.affine_parts(given, ndim) if 1 <= ndim <= 3 else None
        if parts is None:
            raise ValueError(
                f"matrix must be [M | t] in 1 to 3 dimensions, such as 3 x 4 or 4 x 4, "
                f"not of the shape {given.shape}"
            )
        if not np.isfinite(given).all() or np.linalg.det(parts[0]) == 0:
            raise ValueError("matrix is singular or not finite")
        self._matrix = np.eye(ndim + 1)
        self._matrix[:ndim] = given[:ndim]

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Transform:
        """`p -> M @ p + t`, from [M | t] with or without a last row of 0, ..., 0, 1."""
        return cls(matrix)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """A copy of the homogeneous matrix."""
        return self._matrix.copy()

    @property
    def ndim(self) -> int:
        return len(self._matrix) - 1

    def inverse(self) -> Transform:
        return Transform(np.linalg.inv(self._matrix)[:-1])

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps world points, of the shape (..., ndim) with x first."""
        given = _checks.numbers(points, "points")
        if given.shape[-1:] != (self.ndim,):
            raise ValueError(f"points must have the shape (..., {self.ndim}), not {given.shape}")
        mapped: NDArray[np.float64] = given @ self._matrix[:-1, :-1].T + self._matrix[:-1, -1]
        return mapped

    def __repr__(self) -> str:
        return f"voxwarp.Transform.from_matrix({self._matrix[:-1].tolist()})"
