"""The process that starts an embedded Ray, hands it jobs, and ends it when its input closes."""

import os
import queue
import shutil
import sys
import threading
from pathlib import Path

from .grant import Grant
from .messages import Job, receive, send
from .processes import end_followers


def main() -> None:
    folder, granted = Path(sys.argv[1]), Grant(int(sys.argv[2]), int(sys.argv[3]))
    # Take the pipes away from Ray and its children, who would print to one and hold both open.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()

    def listen() -> None:
        while isinstance(job := receive(requests), Job):
            jobs.put(job)
        # Nothing in this Ray is worth an orderly shutdown, which takes seconds and can hang.
        end_followers(os.getpid())
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        from .tasks import run_job, start_ray

        mailbox = start_ray(granted)
        while True:
            for message in run_job(jobs.get(), granted, mailbox):
                send(replies, message)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.stderr.flush()
        os.close(replies.fileno())  # the submitter reads the traceback, then closes our input
        listener.join()
