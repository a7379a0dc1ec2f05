"""The process that starts one node's Ray, watches it, and ends all of it and nothing else."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from scenebench.errors import InputError, RunError

from .address import find_head, split
from .door import Remote
from .notes import head_file, own_file, read_note
from .processes import end_followers, followers
from .settings import KEY_LABEL, Settings, work_folder


def main() -> None:
    _Supervisor(Settings.read(Path(sys.argv[1]))).run()


class _Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._asked = False  # to end; set by signal handlers, which may take no lock
        self._over = threading.Event()
        self._status = 0
        self._address = settings.address
        self._notes = [] if settings.role == "embedded" else [own_file(settings.role)]
        self._notes += [head_file()] if settings.role == "head" else []

    def run(self) -> None:
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGUSR1", "SIGHUP"):
                signal.signal(number, lambda *_: setattr(self, "_asked", True))
        if self._settings.options.tied:
            # Not left as stdin, where Ray's processes would inherit it.
            threading.Thread(target=self._await_end_of, args=[os.dup(0)], daemon=True).start()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._serve, daemon=True).start()
        while not self._asked and not self._over.wait(0.05):
            pass
        self._asked = True
        try:
            if not self._over.is_set():
                self._drain()
        finally:
            self._end()

    def _await_end_of(self, pipe: int) -> None:
        os.read(pipe, 1)
        self._asked = True

    def _serve(self) -> None:
        try:
            if self._settings.role == "node":
                self._follow_heads()
            else:
                self._lead()
        except Exception as error:
            if self._asked:  # it was ended on purpose
                return
            if not isinstance(error, InputError | RunError):
                traceback.print_exc()
            _say(f"Error: {error}")
            self._status = 1
        self._over.set()

    def _lead(self) -> None:
        settings = self._settings
        starting = self._start_ray()
        from .actor import start_owner  # imports Ray meanwhile

        vital = _started(starting)
        start_owner(settings)
        (settings.scratch / "ready").touch()
        while self._watch(vital):
            pass
        raise RunError("Ray's head has died.")

    def _follow_heads(self) -> None:
        """Join the head, and join again whenever it has lost this node or is a new one."""
        joined = False
        while not self._asked:
            if (term := self._term()) is None:
                self._watch([])
                continue
            try:
                vital = _started(self._start_ray())
            except RunError:
                if not joined:
                    raise
            else:
                joined = True
                (self._settings.scratch / "ready").touch()
                while self._watch(vital) and self._term() in (term, None):
                    pass
            if not self._asked:
                _say("This node has lost its head, and waits to join again.")
                end_followers(os.getpid())
                shutil.rmtree(work_folder(self._settings.key), ignore_errors=True)
        threading.Event().wait()  # the main thread is draining

    def _term(self) -> str | None:
        """What tells the present head from the next. None while none answers."""
        with suppress(InputError):
            self._address = find_head(self._settings.address) or self._address
            with Remote(self._address, self._settings.token) as head:
                return str(head.term())
        return None

    def _watch(self, vital: list[psutil.Process]) -> bool:
        """Let a second pass, and say whether these processes still run."""
        time.sleep(1)
        for note in self._notes:
            with suppress(OSError):
                os.utime(note)
        with suppress(psutil.NoSuchProcess):
            return all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in vital)
        return False

    def _start_ray(self) -> subprocess.Popen[bytes]:
        settings, options = self._settings, self._settings.options
        flags: dict[str, object] = {
            "node-ip-address": settings.host,
            "temp-dir": settings.scratch,
            "labels": f"{KEY_LABEL}={settings.key}",
            "num-cpus": options.cpus,
            "num-gpus": options.gpus,
            "object-store-memory": 256 << 20,  # only pieces of files pass through it
            # Ray's fixed ports may be another Ray's.
            "min-worker-port": 0,
            "max-worker-port": 0,
            "dashboard-agent-listen-port": 0,
        }
        if settings.role == "node":
            words = [f"--address={self._address}"]
        else:
            words = ["--head", *([] if options.autoscaling_config else ["--no-monitor"])]
            flags |= {
                "port": split(settings.address)[1],
                "include-dashboard": False,
                "dashboard-port": 0,
                "autoscaling-config": options.autoscaling_config,
            }
        words += [f"--{name}={value}" for name, value in flags.items() if value is not None]
        start = [sys.executable, "-P", "-m", "scenebench.cluster.ray_start"]
        # Its advice on stdout includes `ray stop`, which would end every Ray on the host.
        return subprocess.Popen([*start, *words, *options.ray_options], stdout=subprocess.DEVNULL)

    def _drain(self) -> None:
        """Give this node's runs the time to checkpoint. On a head, that is all runs."""
        settings = self._settings
        if settings.role == "embedded" or not (settings.scratch / "ready").exists():
            return
        grace = settings.options.grace
        with suppress(FileNotFoundError):
            grace = float((settings.scratch / "grace").read_text(encoding="ascii"))
        _say(f"Ending: its runs have {grace:g} s to checkpoint.")
        key = settings.key if settings.role == "node" else None

        def wait() -> None:
            with suppress(InputError, RunError), Remote(self._address, settings.token) as head:
                while not head.drain(key):
                    time.sleep(0.1)

        waiting = threading.Thread(target=wait, daemon=True)
        waiting.start()
        waiting.join(max(grace, 1))

    def _end(self) -> None:
        settings = self._settings
        if settings.role != "node" and (settings.scratch / "ready").exists():
            with suppress(InputError, RunError), Remote(self._address, settings.token) as head:
                head.close()
        # Nothing in Ray is worth an orderly shutdown, which takes seconds and can hang.
        end_followers(os.getpid())
        for path in self._notes:
            if (note := read_note(path)) and note.scratch == str(settings.scratch):
                path.unlink()
        shutil.rmtree(work_folder(settings.key), ignore_errors=True)
        if not (self._status and settings.role == "embedded"):  # whose starter reads the log there
            shutil.rmtree(settings.scratch, ignore_errors=True)
        sys.stderr.flush()
        os._exit(self._status)


def _started(starting: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """Wait for `ray start`, and return the processes without which the node is dead."""
    if starting.wait():
        raise RunError("Ray did not start.")
    vital = []
    for process in followers(os.getpid()):
        with suppress(psutil.NoSuchProcess):
            if process.name().removesuffix(".exe") in ("raylet", "gcs_server"):
                vital.append(process)
    if not vital:
        raise RunError("Ray ended as soon as it had started.")
    return vital


def _say(line: str) -> None:
    with suppress(OSError):
        print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=sys.stderr, flush=True)
