"""Where a batch runs: on this machine's cores, or on a Dask cluster.

Both call `task(shared, job, beat)` for every job, and yield (job, result) as they finish. A task that goes
`timeout` seconds without calling `beat` is given up.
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

from passerby.batch.local_worker import LocalWorker
from passerby.batch.processes import CONTEXT
from passerby.batch.stalls import CHECK_SECONDS, Heartbeat, Lost, run_watched
from passerby.errors import InputError, require_extra

if TYPE_CHECKING:
    import distributed

log = logging.getLogger(__name__)

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")
Task = Callable[[Shared, Job, Heartbeat], Result]

CONNECT_SECONDS = 10
# Keeps the scheduler's memory flat however many files there are, and a thousand workers busy.
MAX_SUBMITTED = 4000


def run_locally(
    task: Task[Shared, Job, Result], shared: Shared, jobs: Sequence[Job], workers: int, timeout: float
) -> Generator[tuple[Job, Result | Lost]]:
    """A job whose worker dies gets a second try. One that hangs does not, as it would cost as long again."""
    lifeline, our_end = CONTEXT.Pipe(duplex=False)
    waiting = deque((job, False) for job in jobs)
    idle = [LocalWorker(lifeline, timeout) for _ in range(min(workers, len(jobs)))]
    running: dict[Future[Result], tuple[LocalWorker, Job, bool]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                worker, (job, is_retry) = idle.pop(), waiting.popleft()
                running[worker.submit(partial(task, shared, job))] = worker, job, is_retry
            done = wait(running, CHECK_SECONDS, FIRST_COMPLETED).done
            hung = {future for future, (worker, _, _) in running.items() if worker.hangs()} - done
            for future in done | hung:
                worker, job, is_retry = running.pop(future)
                if future in done and not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(worker)
                    yield job, future.result()
                    continue
                worker.close(kill=future in hung)
                idle.append(LocalWorker(lifeline, timeout))
                if future in hung or is_retry:
                    yield job, Lost.HUNG if future in hung else Lost.DIED
                else:
                    waiting.append((job, True))
    finally:
        our_end.close()
        for worker in [*idle, *(worker for worker, _, _ in running.values())]:
            worker.close()
        lifeline.close()


def run_on_cluster(
    task: Task[Shared, Job, Result],
    shared: Shared,
    jobs: Sequence[Job],
    address: str,
    limit: int | None,
    timeout: float,
) -> Generator[tuple[Job, Result | Lost]]:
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
        submit = partial(client.submit, _watched, task, timeout, held, pure=False)
        suspects = []
        for job, result in _gather(submit, jobs, limit or MAX_SUBMITTED):
            if result is Lost.DIED:
                suspects.append(job)
            else:
                yield job, result
        # Dask also blames the jobs that waited beside the one that killed a worker.
        yield from _gather(submit, suspects, 1)


def _watched(task: Task[Shared, Job, Result], timeout: float, shared: Shared, job: Job) -> Result | Lost:
    return run_watched(partial(task, shared, job), timeout)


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
            result = Lost.DIED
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
