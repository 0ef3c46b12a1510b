"""Seeded Hypothesis strategies for arrays as people have them."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def shapes(least_axes, most_axes, shortest=1):
    longest = {1: 70, 2: 24, 3: 11}
    return st.integers(least_axes, most_axes).flatmap(
        lambda n: st.tuples(*[st.integers(shortest, max(longest.get(n, 5), shortest))] * n)
    )


def values(random, shape, dtype):
    found = random.uniform(0 if np.dtype(dtype).kind == "u" else -100, 100, shape)
    if np.dtype(dtype).kind == "c":
        found = found + 1j * random.uniform(-100, 100, shape)
    return found.astype(dtype)


@st.composite
def arrays(draw, shapes, types=TYPES):
    """In any order of axes and bytes, reversed, and with gaps."""
    shape, dtype = draw(shapes), np.dtype(draw(st.sampled_from(types)))
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    stored = values(draw(generators), [shape[a] * abs(steps[a]) for a in order], dtype)
    if draw(st.integers(0, 9)) == 9:
        stored = stored.astype(dtype.newbyteorder())
    return stored.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]


def error_bound(source, target, order):
    """The precision's promise for values of up to 100."""
    single = all(
        np.dtype(each).itemsize <= {"f": 4, "c": 8}.get(np.dtype(each).kind, 2)
        for each in (source, target)
    )
    return 100 * (1e-11 if not single else 1e-4 if order > 3 else 1e-5)
