"""A real `distributed` cluster on loopback, and a way to lose one of its workers."""

import collections
import os
import signal

import pytest

_chunks_seen = collections.Counter()  # in a worker, by the marker's path


@pytest.fixture(scope="session")
def client():
    """Of two worker processes. It is not the default scheduler, so name it:
    `array.compute(scheduler=client)`. Its address is `client.scheduler.address`."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            memory_limit=None,
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def worker_pids(client):
    """Waits for both workers, since one that was killed takes a moment to start again."""
    client.wait_for_workers(2, timeout=120)
    return set(client.run(os.getpid).values())


def _pass_or_die(chunk, marker, after):
    import distributed

    distributed.get_worker()  # raises anywhere else, so the tests' own process is safe
    _chunks_seen[marker] += 1
    if _chunks_seen[marker] > after:
        try:
            with open(marker, "x") as file:
                file.write(str(os.getpid()))
        except FileExistsError:
            return chunk
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


def killing_a_worker(array, marker, after):
    """The same Dask array, but the first worker to have made `after` of its chunks dies on the
    next, with all the results that it holds. The file `marker` then has that worker's pid."""
    return array.map_blocks(_pass_or_die, str(marker), after, meta=array._meta)
