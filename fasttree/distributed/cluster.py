"""Waiting for Dask without ever waiting for good, and starting again when a worker is lost."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from distributed import BaseActorFuture, Future, KilledWorker, get_client, wait
from distributed import TimeoutError as DaskTimeoutError

if TYPE_CHECKING:
    import dask.dataframe as dd


Result = TypeVar("Result")
MAX_LOSSES = 3
PATIENCE = 30.0  # seconds for which the cluster may have no worker that can do what is waiting
_POLL = 0.5  # seconds
_MORE_MEMORY = "If memory ran out, add workers or raise their limit. Their logs give the cause."
_NO_WORKER = f"The workers are gone, or paused for lack of memory. {_MORE_MEMORY}"


class ClusterError(RuntimeError):
    """The cluster cannot finish the work."""


class _WorkerLost(Exception):
    pass


class Cluster:
    """The current client. As a context, it releases what it started."""

    def __init__(self) -> None:
        try:
            self.client: Any = get_client()
        except ValueError:
            raise ValueError(
                "Fitting on a Dask DataFrame needs a cluster. Create a dask.distributed.Client first, "
                "or pass X.compute() to fit on this machine."
            ) from None
        self._started: list[Future] = []
        self._actors: list[Future] = []

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release_all()

    def release_all(self) -> None:
        self.release(self._started)
        if self._actors and self.client.status == "running":
            self.client.cancel(self._actors)  # an actor's handle has a future of its own

    def start_actor(self, worker: str, actor_class: type, *arguments: object) -> Future:
        self._actors.append(
            self.client.submit(actor_class, *arguments, actor=True, workers=[worker], pure=False)
        )
        return self._actors[-1]

    def map(self, function: Callable[..., object], *items: Sequence[object], **common: Any) -> list[Future]:
        return self._keep(self.client.map(function, *items, pure=False, **common))

    def submit(self, function: Callable[..., object], *arguments: object, **options: object) -> Future:
        return self._keep([self.client.submit(function, *arguments, pure=False, **options)])[0]

    def holders(self, futures: Sequence[Future]) -> list[Sequence[str]]:
        """The workers that have each result."""
        held = self.client.who_has(list(futures))
        return [held.get(future.key, ()) for future in futures]

    def ask(
        self, function: Callable[..., Result], *items: Sequence[object], **common: object
    ) -> list[Result]:
        """The results of `map`, of which the workers keep no copy."""
        futures = self.map(function, *items, **common)
        results = self.gather(futures)
        self.release(futures)
        return results

    def partitions(self, collections: Sequence[dd.DataFrame | dd.Series]) -> list[list[Future]]:
        """Start computing some DataFrames or Series."""
        persisted = self.client.persist(list(collections))
        return [self._keep(self.client.compute(each.to_delayed(optimize_graph=True))) for each in persisted]

    def release(self, futures: Sequence[Future]) -> None:
        """Let results go now: a traceback, such as a notebook keeps, would hold on to them."""
        for future in futures:
            future.release()

    def workers(self) -> list[str]:
        deadline = time.monotonic() + PATIENCE
        while not (running := self._workers("running")):
            if time.monotonic() > deadline:
                raise ClusterError(_NO_WORKER)
            time.sleep(_POLL)
        return running

    def gather(self, futures: Sequence[Future], pinned_to: Collection[str] = ()) -> list[Any]:
        """The results of tasks. Dask itself would wait for ever for a worker that is gone or paused."""
        deadline = time.monotonic() + PATIENCE
        try:
            while not any(future.status in ("error", "cancelled") for future in futures):
                with suppress(DaskTimeoutError):
                    wait(futures, _POLL)
                    break
                self.check(pinned_to)
                running = self._workers("running")
                if running and any(self.client.processing(running).values()):
                    deadline = time.monotonic() + PATIENCE
                elif time.monotonic() > deadline:
                    raise ClusterError(_NO_WORKER)
            return self.client.gather(list(futures))
        except KilledWorker as error:
            raise ClusterError(f"One task killed each worker that tried it. {_MORE_MEMORY}") from error
        except CancelledError as error:
            raise ClusterError(
                "The cluster lost data that it cannot compute again, or the scheduler has gone. "
                "Check the cluster, and load the data again."
            ) from error

    def answers(self, calls: Sequence[BaseActorFuture[Result]], workers: Collection[str]) -> list[Result]:
        """The results of calls to the actors on `workers`."""
        try:
            for call in calls:
                while not call.done():
                    try:
                        call.result(_POLL)
                    except DaskTimeoutError:
                        self.check(workers)
            return [call.result() for call in calls]
        except OSError as error:  # seen here first, so the scheduler is given time to miss the worker
            time.sleep(_POLL)
            raise _WorkerLost from error

    def surviving(self, job: Callable[[list[str]], Result]) -> Result:
        """Run `job` on the workers. Dask recomputes a lost task but not a lost actor, so the job restarts."""
        for _ in range(MAX_LOSSES + 1):
            workers = self.workers()
            try:
                return job(workers)
            except _WorkerLost:
                continue
            except Exception:  # Dask reports a lost actor in several ways
                if set(workers) <= set(self._workers()):
                    raise
        raise ClusterError(f"Workers died in each of {MAX_LOSSES + 1} attempts to fit. {_MORE_MEMORY}")

    def check(self, workers: Collection[str]) -> None:
        """Within `surviving`, start again if one of `workers` is gone."""
        if not set(workers) <= set(self._workers()):
            raise _WorkerLost

    def _keep(self, futures: list[Future]) -> list[Future]:
        self._started += futures
        return futures

    def _workers(self, status: str | None = None) -> list[str]:
        try:
            workers = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"]
        except (OSError, AttributeError) as error:  # a client that has closed has no scheduler
            raise ClusterError("The scheduler has gone. Start the cluster again.") from error
        return sorted(address for address, worker in workers.items() if status in (None, worker["status"]))
