"""Shares the cameras out among worker processes, and starts again whichever ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from time import monotonic, sleep

from passerby.live.restarts import START_SECONDS, Child, count_failure, pause_after
from passerby.live.site import Camera, Site
from passerby.live.status import HEARTBEAT_SECONDS, STOP_SECONDS, Heartbeat, PictureRequest, Status

MAX_EXTRA_WORKERS = 6  # for setting faulty cameras apart; the limit is what keeps memory bounded


@dataclass(eq=False)
class _Worker:
    """The names of cameras that share a process. Between two of its lives there is no `child`."""

    names: list[str]
    failures: int = 0
    due: float = field(default_factory=monotonic)
    child: Child | None = None
    hung: set[str] = field(default_factory=set)


class Workers:
    """A worker that has lost its cameras stays, for the next that is added."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._cameras: dict[str, Camera] = {}
        self._workers: list[_Worker] = []
        self._compiled = False

    def assign(self, site: Site) -> None:
        before, self._cameras, self._site = self._cameras, {each.name: each for each in site.cameras}, site
        changed = {name for name in before | self._cameras if before.get(name) != self._cameras.get(name)}
        affected = [worker for worker in self._workers if changed.intersection(worker.names)]
        for worker in affected:
            worker.names = [name for name in worker.names if name in self._cameras]
        affected += [self._place(name) for name in self._cameras if name not in before]
        for worker in set(affected):
            if worker.child:
                worker.child.send(self._cameras_of(worker))

    def request_picture(self, request: PictureRequest) -> None:
        """Any thread may call this."""
        for worker in self._workers.copy():
            if request.camera in worker.names and (child := worker.child):
                child.send(request)

    def poll(self) -> Iterator[Heartbeat]:
        """Waits a moment for news. For a worker that has ended, it speaks in its place."""
        yield from self._receive()
        for worker in self._workers.copy():
            if worker.child and worker.child.ending:
                yield Heartbeat(True, self._replace(worker, worker.child.ending), [], [], {}, {})
            elif worker.child is None and worker.due <= monotonic() and self._may_start():
                seconds = self._site.hang_seconds
                worker.child = Child(_serve, self._cameras_of(worker), seconds, silent_seconds=START_SECONDS)

    def stop(self) -> Iterator[Heartbeat]:
        """Gives the workers time to save their counts and send a last heartbeat."""
        children = [worker.child for worker in self._workers if worker.child]
        try:
            for child in children:
                child.send(None)
            deadline = monotonic() + 3 * STOP_SECONDS
            while monotonic() < deadline and not all(child.ending for child in children):
                yield from self._receive()
        finally:
            for child in children:
                child.kill()

    def _may_start(self) -> bool:
        """After an installation, one compiles the tracker, and the others then find it on disk."""
        return self._compiled or not any(worker.child for worker in self._workers)

    def _cameras_of(self, worker: _Worker) -> list[Camera]:
        return [self._cameras[name] for name in worker.names]

    def _receive(self) -> Iterator[Heartbeat]:
        living = [(each, each.child) for each in self._workers if each.child and not each.child.ending]
        if living:
            wait([child.connection for _, child in living], HEARTBEAT_SECONDS)
        else:
            sleep(HEARTBEAT_SECONDS)  # on Windows, waiting for nothing returns at once
        for worker, child in living:
            for heartbeat in child.messages():
                if heartbeat.ready:
                    self._compiled = True
                    child.allow(self._site.hang_seconds)
                worker.hung.update(name for name, each in heartbeat.statuses.items() if each.state == "hung")
                yield heartbeat

    def _place(self, name: str) -> _Worker:
        if len(self._workers) < self._site.workers and all(worker.names for worker in self._workers):
            self._workers.append(_Worker([]))
        worker = min(self._workers, key=lambda each: (bool(each.names) and each.failures, len(each.names)))
        worker.names.append(name)
        return worker

    def _replace(self, worker: _Worker, ending: str) -> dict[str, Status]:
        """Starts its cameras again, with the one at fault set apart so that it disturbs them no more.

        A hang names its camera. A crash does not, so a worker that crashes again is halved each time.
        """
        failures = count_failure(worker.failures, worker.due)
        hung = [name for name in worker.names if name in worker.hung]
        rest = [name for name in worker.names if name not in hung]
        if len(self._workers) >= self._site.workers + MAX_EXTRA_WORKERS:
            groups = [(worker.names, failures)]
        elif hung:
            groups = [(hung, failures), (rest, 0)]
        else:
            groups = [(rest[::2], failures), (rest[1::2], failures)] if failures > 1 else [(rest, failures)]
        self._workers.remove(worker)
        for names, count in groups:
            if names:
                # Only a camera on its own waits: nobody else should pay for its fault.
                pause = pause_after(count if len(names) == 1 else 0)
                self._workers.append(_Worker(names, count, monotonic() + pause))
        others = Status("starting") if hung else Status("failed", f"Its process {ending}.")
        return dict.fromkeys(rest, others) | dict.fromkeys(hung, Status("failed", "It made no progress."))


def _serve(parent: Connection, cameras: Sequence[Camera], hang_seconds: float) -> None:
    from passerby.live.worker import serve  # and with it the tracker, which the supervisor has no use for

    serve(parent, cameras, hang_seconds)
