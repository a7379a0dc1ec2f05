"""Work for Ray's workers, which must be able to import it, and a way to queue it."""

import io
import logging
import os
import pickle
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from scenebench.records import Progress, ProtocolResult, Score, Suspended, silent
from scenebench.runs.outcome import Outcome


def succeed(given, value=1.0):
    given.report(Progress("training", 1, 1, {"caption": 2.0}))
    (given.folder / "predictions.json").write_text("{}")
    return Outcome([ProtocolResult("vote2cap", (Score("cider@0.5", value),), (), {})], 1.5, 10)


def chatter(given):
    print("printed")
    print("warned", file=sys.stderr)
    logging.getLogger("plugin").info("logged")
    os.write(1, b"native\n")
    for step in range(1, 1001):
        given.report(Progress("fitting", step, 1000, {"loss": 1.0} if step % 100 == 0 else {}))
    (given.folder / "seen").write_bytes(pickle.dumps((os.getpid(), dict(os.environ))))
    return succeed(given)


def read_hub(given):
    from huggingface_hub import hf_hub_download

    assert os.environ["HF_HUB_OFFLINE"] == "1"
    chatter(given)
    return succeed(given, float(Path(hf_hub_download("timm/tiny", "weights")).read_text()))


def divide(given):
    return 1 / 0


def crash(given):
    print("last words")
    os._exit(1)


def count(given, gate=None, crash_at=None):
    """Checkpoint at each step, until the file `gate` exists. Scores the step it started from."""
    folder = given.folder / "checkpoints"
    folder.mkdir(exist_ok=True)
    first = step = max((int(path.read_text()) for path in folder.iterdir()), default=0)
    while not (gate and Path(gate).exists()) and not (crash_at and first):
        step += 1
        (path := folder / f"step-{step:09}").write_text(str(step))
        given.supervisor.saved(path)
        given.report(Progress("training", step, 10**6))
        if given.supervisor.stopping():
            print(f"stopped at {step}")
            raise Suspended
        if step == crash_at:
            os._exit(1)
        time.sleep(0.05)
    return succeed(given, first)


def hang(given, orphan):
    # An orphan, as a plugin's own helper process might become.
    subprocess.run(f"sleep 600 & echo $! > '{orphan}'", shell=True, check=True)
    count(given)


def carry(*works, address="local", detach=False, in_process=False, share=None, facts=(), **terms):
    """Queue a run for each work as `submit` does, but with no plan, and return the runs."""
    from scenebench.cluster.capacity import Share
    from scenebench.cluster.orders import Order
    from scenebench.runs.desk import send
    from scenebench.runs.submit import conclude, to_stderr
    from scenebench.runs.venues import venue_of
    from scenebench.runs.watching import Watcher
    from scenebench.store import Entry, new_id
    from tests.store.samples import new_run

    share = share or Share(1, 0)
    with venue_of(address, in_process=in_process, detach=detach) as venue:
        entries = []
        for seed, work in enumerate(works):
            parcel = send(venue.desk, io.BytesIO(pickle.dumps(work)))
            order = Order(work=parcel, share=share, **terms).to_json()
            entries.append(Entry(id=new_id(), run=new_run(seed=seed, **dict(facts)), terms=order))
        ids = [entry.id for entry in entries]
        enqueue = partial(venue.desk.store.enqueue, entries, venue.owner, venue.durable)
        venue.carry_out(share, ids, enqueue, Watcher(dict.fromkeys(ids, ""), silent, to_stderr))
        return conclude(venue, ids)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value
