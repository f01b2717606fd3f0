"""Where a batch runs: on this machine's cores, or on a Dask cluster.

Both call `task(shared, job)` for every job, and yield (job, result) as they finish. The result is None
for a job that kills its worker every time, as a fault in a decoder would.
"""

import logging
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from loky import ProcessPoolExecutor

from passerby.batch.processes import CONTEXT, exit_with, spawning
from passerby.errors import InputError, require_extra

if TYPE_CHECKING:
    import distributed

log = logging.getLogger(__name__)

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
# Keeps the scheduler's memory flat however many files there are, and a thousand workers busy.
MAX_SUBMITTED = 4000


def run_locally(
    task: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], workers: int
) -> Generator[tuple[Job, Result | None]]:
    """Each worker is a pool of its own, since one dead process fails every job in its pool."""
    lifeline, our_end = CONTEXT.Pipe(duplex=False)
    # loky's, as that of Python 3.11 can hang if a worker dies while it is being sent something large.
    new_pool = partial(ProcessPoolExecutor, 1, initializer=exit_with, initargs=(lifeline,))
    waiting = deque((job, False) for job in jobs)
    idle = [new_pool() for _ in range(min(workers, len(jobs)))]
    running: dict[Future[Result], tuple[ProcessPoolExecutor, Job, bool]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool, (job, is_retry) = idle.pop(), waiting.popleft()
                try:
                    with spawning():
                        running[pool.submit(task, shared, job)] = pool, job, is_retry
                except (BrokenProcessPool, BrokenPipeError):
                    (lost := Future[Result]()).set_exception(BrokenProcessPool())
                    running[lost] = pool, job, is_retry
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, job, is_retry = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                    yield job, future.result()
                    continue
                pool.shutdown()
                idle.append(new_pool())
                if is_retry:
                    yield job, None
                else:
                    waiting.append((job, True))
    finally:
        our_end.close()
        for pool in [*idle, *(pool for pool, _, _ in running.values())]:
            pool.shutdown()
        lifeline.close()


def run_on_cluster(
    task: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Sequence[Job],
    address: str,
    limit: int | None,
) -> Generator[tuple[Job, Result | None]]:
    """Runs up to `limit` jobs at a time. Dask moves a dead worker's jobs to the others."""
    require_extra("cluster", "distributed")
    import distributed

    # It logs a lost scheduler as a page of tracebacks, ahead of our one line.
    logging.getLogger("distributed.client").disabled = True
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with closing(client):
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for one.", address)
        # Sent once. Scattered data would be lost with its workers, but a task's result can be made again.
        held = client.submit(lambda same: same, shared, pure=False)
        submit = partial(client.submit, task, held, pure=False)
        suspects = []
        for job, result in _gather(submit, jobs, limit or MAX_SUBMITTED):
            if result is None:
                suspects.append(job)
            else:
                yield job, result
        # Dask also blames the jobs that waited beside the one that killed a worker.
        yield from _gather(submit, suspects, 1)


def _gather(
    submit: Callable[[Job], "distributed.Future"], jobs: Sequence[Job], limit: int
) -> Generator[tuple[Job, Any]]:
    import distributed

    waiting = iter(jobs)
    running = {submit(job): job for job in islice(waiting, limit)}
    finished = distributed.as_completed(running)
    for future in finished:
        try:
            result = future.result()
        except distributed.KilledWorker:
            result = None
        except Exception as error:  # the task raises nothing, so this is the cluster's own
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"The cluster failed: {cause}. Check that the scheduler is up, and that it and every worker "
                "have this version of Passerby. A second run carries on from here."
            ) from None
        yield running.pop(future), result
        for job in islice(waiting, 1):
            running[following := submit(job)] = job
            finished.add(following)
