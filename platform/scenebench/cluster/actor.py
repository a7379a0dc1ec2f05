"""The owner's side of Ray: its actor on the head, and the tasks that it hands out."""

import logging
import os
import pkgutil
import threading
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import ray
from ray._private.state import available_resources_per_node
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayError

from . import fitness, tasks
from .capacity import Node
from .door import serve
from .orders import End, Lost, Needs, Order, Seat, Unfit
from .places import Ended
from .quiet import restore_home
from .settings import KEY_LABEL, Settings

_ON_HEAD = {"node:__internal_head__": 0.001}
_NODE = "ray.io/node-id"
_PATIENCE_SECONDS = 10


def start_owner(settings: Settings) -> None:
    """Connect this process to the head that it has started, and create the actor there."""
    ray.init(
        settings.address,
        namespace="scenebench",
        log_to_driver=False,
        _node_ip_address=settings.host,
        _temp_dir=str(settings.scratch),
    )
    actor = ray.remote(OwnerActor).options(
        name="owner",
        lifetime="detached",
        num_cpus=0,
        resources=_ON_HEAD,
        max_restarts=-1,
        max_task_retries=-1,  # of workers' calls, over a connection that broke for a moment
        max_concurrency=32,
    )
    ray.get(actor.remote(str(settings.scratch)).ready.remote())  # type: ignore[attr-defined]


class OwnerActor:
    def __init__(self, scratch: str) -> None:
        # Not as arguments: Ray keeps those, and these hold the database's password.
        settings = Settings.read(Path(scratch))
        os.environ |= settings.database
        restore_home()  # where PostgreSQL's client looks for .pgpass
        handler = logging.FileHandler(settings.log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("scenebench").addHandler(handler)
        self._open = ExitStack()
        self._lasting = settings.role == "head"
        place = self._place = OnRay(ray.get_runtime_context().current_actor)
        self._desk = self._open.enter_context(pkgutil.resolve_name(settings.desk)(place, settings))
        serve(self._desk, settings.address, settings.token)

    def ready(self) -> None:
        """Returns once the actor has started."""

    def call(self, name: str, *arguments: Any) -> Any:
        """A worker's call of its `Link`."""
        answer = getattr(self._desk.link, name)(*arguments)
        if name == "begin" and answer and self._lasting:
            self._place.keep_spare(arguments[0], arguments[1].node)
        return answer


class OnRay:
    """A `Place`. Ray chooses the nodes, and never tries a task again."""

    def __init__(self, actor: Any) -> None:
        ray.cloudpickle.register_pickle_by_value(fitness)  # type: ignore[no-untyped-call]
        self._actor = actor
        # A worker serves one run, so that each has a peak memory and a random state of its own.
        self._enter = ray.remote(max_retries=0, max_calls=1)(fitness.enter)
        self._lack = ray.remote(num_cpus=0, max_retries=0)(fitness.lack)
        self._spare = ray.remote(num_cpus=0, max_retries=0)(fitness.warm_up)
        self._salvage = ray.remote(num_cpus=0, max_retries=0)(tasks.salvage)
        self._tasks: dict[str, tuple[Any, bool]] = {}
        self._callbacks = ThreadPoolExecutor(16)  # Ray's own thread must not be held up

    def nodes(self) -> list[Node]:
        free = available_resources_per_node()  # type: ignore[no-untyped-call]
        return [
            Node(
                id=node["NodeID"],
                name=node["NodeManagerHostname"],
                ip=node["NodeManagerAddress"],
                cpus=node["Resources"].get("CPU", 0),
                gpus=node["Resources"].get("GPU", 0),
                free_cpus=free.get(node["NodeID"], {}).get("CPU", 0),
                free_gpus=free.get(node["NodeID"], {}).get("GPU", 0),
                key=node["Labels"].get(KEY_LABEL, ""),
            )
            for node in ray.nodes()  # type: ignore[no-untyped-call]
            if node["Alive"]
        ]

    def offer(self, key: str, order: Order, avoid: Collection[str], ended: Ended) -> None:
        share, needs = order.share, order.needs
        options: dict[str, Any] = {"num_cpus": share.cpus, "num_gpus": share.gpus}
        if share.workers > 1:  # this task only starts Ray Train, which takes the workers' shares
            options, needs = {"num_cpus": 0, "resources": _ON_HEAD}, Needs()
        elif avoid:
            options["label_selector"] = {_NODE: f"!in({','.join(sorted(avoid))})"}
        task = self._enter.options(**options).remote(needs.packages, needs.paths, self._actor, key)
        self._tasks[key] = task, share.workers == 1

        def tell(future: Any) -> None:
            self._tasks.pop(key, None)
            ended(key, _end_of(future))

        task.future().add_done_callback(lambda future: self._callbacks.submit(tell, future))

    def keep_spare(self, key: str, node: str) -> None:
        """Have an idle worker on the node now and after this attempt, for its next run."""
        spare = self._spare.options(label_selector={_NODE: node})
        spare.remote()
        if found := self._tasks.get(key):
            # A moment later, or the worker that is about to exit would pass for the spare.
            found[0].future().add_done_callback(
                lambda _: threading.Timer(0.5, spare.remote).start()
            )

    def withdraw(self, key: str, seat: Seat | None) -> None:
        if found := self._tasks.get(key):
            # Interrupted and not killed, Ray Train's caller ends its workers.
            ray.cancel(found[0], force=found[1])
            if seat:
                found[0].future().add_done_callback(
                    lambda _: self._callbacks.submit(self.salvage, key, seat.node, 0)
                )

    def salvage(self, key: str, node: str, offset: int) -> bytes:
        if any(each.id == node for each in self.nodes()):
            task = self._salvage.options(label_selector={_NODE: node}).remote(key, offset)
            with suppress(RayError):
                return ray.get(task, timeout=_PATIENCE_SECONDS)
            ray.cancel(task)
        return b""

    def survey(self, needs: Needs, nodes: Sequence[Node]) -> dict[str, str | None]:
        asked = {
            node.id: self._lack.options(label_selector={_NODE: node.id}).remote(
                needs.packages, needs.paths
            )
            for node in nodes
        }
        ray.wait(list(asked.values()), num_returns=len(asked), timeout=_PATIENCE_SECONDS)
        answers = {}
        for node, task in asked.items():
            try:
                answers[node] = ray.get(task, timeout=0)
            except RayError:
                ray.cancel(task)
        return answers


def _end_of(future: Any) -> End:
    try:
        end: End | tuple[str, str] = future.result()
    except NodeDiedError:
        return Lost("Its node died or was cut off.")
    except OutOfMemoryError:
        return Lost("Its node ran out of memory.")
    except Exception as error:
        cause = getattr(error, "cause", error)
        detail = f": {cause}" if cause is not error else ""
        return Lost(f"Its worker crashed or was killed ({type(cause).__name__}{detail}).")
    return Unfit(*end) if isinstance(end, tuple) else end
