"""Sizes near the usual ones, so that no code is tuned to those alone."""

import random

Shape = tuple[int, ...]


class Sizes:
    """The usual sizes or, given a seed, others near them. `scale` multiplies the lengths."""

    def __init__(self, seed: int | None = None, scale: float = 1) -> None:
        self.draws, self.scale = None if seed is None else random.Random(seed), scale

    def near(self, usual: float, spread: float) -> float:
        return usual * self.draws.uniform(1 - spread, 1 + spread) if self.draws else usual

    def count(self, usual: int) -> int:
        """One stays one and several stay several, since those are different jobs."""
        return max(min(usual, 2), round(self.near(usual, 0.4)))

    def lengths(self, *usual: float) -> Shape:
        is_odd = self.draws is not None
        return tuple(max(9, round(self.near(each, 0.2) * self.scale)) | is_odd for each in usual)

    def batch(self, items: int, channels: int, *lengths: float) -> Shape:
        return self.count(items), self.count(channels), *self.lengths(*lengths)

    def enlarged(self, items: int, channels: int, *lengths: int) -> tuple[Shape, float]:
        """A batch and its factor. The output stays near its usual size, so that it fits."""
        factor = self.draws.choice([1.5, 1.7, 2.3, 2.5, 3]) if self.draws else 2
        return self.batch(items, channels, *(each * 2 / factor for each in lengths)), factor
