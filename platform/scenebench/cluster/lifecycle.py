"""`cluster up`, `join` and `down`: the nodes that outlive a command."""

import os
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from scenebench.errors import InputError

from .address import find_head, is_loopback, read_token, split, token_file
from .door import NoAnswer, Remote
from .grant import usable_cpus
from .launching import await_ready, clear, database_variables, free_port, kill, launch, new_scratch
from .notes import FRESH_SECONDS, Note, folder, head_file, live_head, own_file, read_note
from .processes import end_followers
from .quiet import LOOPBACK
from .settings import NodeOptions, Settings

_ASK = (
    signal.SIGUSR1
)  # a Slurm job blocks SIGTERM, which would reach all of Ray's processes at once


@dataclass(frozen=True)
class Started:
    note: Note
    process: subprocess.Popen[bytes] | None  # None if it was up already
    log: Path

    def wait(self) -> int:
        """Stay until the node ends, handing it the signals that ask it to. Its exit status."""
        process = self.process
        assert process is not None
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT):
            signal.signal(number, lambda *_: process.send_signal(_ASK))
        status = process.wait()
        kill(process, Path(self.note.scratch))
        return 1 if status else 0


def up(options: NodeOptions, desk: str, check_store: Callable[[], None]) -> Started:
    """Start this home's head. `desk` is as in `Settings`."""
    host = _address_of(options.host or LOOPBACK)
    folder().mkdir(parents=True, exist_ok=True)
    with FileLock(folder() / "starting.lock"):
        if running := _running("head", options):
            return running
        _await_other_head()
        check_store()
        address = f"{host}:{free_port(host, options.port)}"
        token = read_token(options.token_file, create=True)
        if not (name := folder() / "queue").exists():
            name.write_text(secrets.token_hex(8), encoding="ascii")
        settings = Settings(
            role="head",
            options=_sized(options),
            scratch=new_scratch(),
            log=own_file("head", "log"),
            host=host,
            address=address,
            token=token,
            desk=desk,
            owner=name.read_text(encoding="ascii"),
            database=database_variables(),
        )
        started = _start(settings, address)
        started.note.write(head_file())
    return started


def join(address: str, options: NodeOptions, patience: float) -> Started:
    """Start a node for the head at `address`, waiting `patience` seconds for that."""
    folder().mkdir(parents=True, exist_ok=True)
    if running := _running("node", options):
        return running
    head, token = _await_head(address, options.token_file, patience)
    if is_loopback(head):
        raise InputError(
            f"The head at {head} listens on loopback alone, so no node can join it. Start it with: "
            "platform cluster up --host ADDRESS"
        )
    with socket.create_connection((split(head)[0], split(head)[1] + 1)) as route:
        own = route.getsockname()[0]
    settings = Settings(
        role="node",
        options=_sized(options),
        scratch=new_scratch(),
        log=own_file("node", "log"),
        host=_address_of(options.host or own),
        address=address,
        token=token,
    )
    return _start(settings, head)


def down(grace: float) -> list[str]:
    """End this host's nodes, once their runs have checkpointed. Returns their roles."""
    ended = []
    for role in ("node", "head"):
        if (note := read_note(own_file(role))) and note.is_running():
            ended.append(role)
            with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
                Path(note.scratch, "grace").write_text(str(grace), encoding="ascii")
                os.kill(note.pid, _ASK)
            deadline = time.monotonic() + grace + 20
            while note.is_running() and time.monotonic() < deadline:
                time.sleep(0.05)
        _clear_remains(role)
    return ended


def _running(role: str, options: NodeOptions) -> Started | None:
    if (note := read_note(own_file(role))) and note.is_running():
        if options.tied:
            raise InputError(f"A {role} is up here already. End it with: platform cluster down")
        return Started(note, None, own_file(role, "log"))
    _clear_remains(role)
    return None


def _clear_remains(role: str) -> None:
    if note := read_note(own_file(role)):
        if note.is_running():
            os.kill(note.pid, signal.SIGKILL)
        end_followers(note.pid, note.scratch)
        clear(Path(note.scratch))
        if read_note(head_file()) == note:
            head_file().unlink()
        own_file(role).unlink(missing_ok=True)


def _await_other_head() -> None:
    """A head on another host may have been killed, which only shows as its note grows old."""
    deadline = time.monotonic() + FRESH_SECONDS + 5
    while head := live_head():
        answers = head.host == socket.gethostname()  # of another Slurm job
        with suppress(NoAnswer), Remote(head.address, read_token()):
            answers = True
        if answers or time.monotonic() > deadline:
            raise InputError(
                f"This SCENEBENCH_HOME has a head on {head.host}, at {head.address}. Add this host "
                "to it with `platform cluster join auto`, or end it there."
            )
        time.sleep(1)


def _await_head(address: str, file: Path | None, patience: float) -> tuple[str, str]:
    deadline = time.monotonic() + patience
    while True:
        late = time.monotonic() > deadline
        if address != "auto" or live_head() or late:
            head, token = find_head(address) or address, read_token(file)
            try:
                with Remote(head, token):
                    return head, token
            except NoAnswer:
                if time.monotonic() > deadline:
                    raise
        time.sleep(0.5)


def _start(settings: Settings, head: str) -> Started:
    process = launch(settings)
    file = token_file(settings.options.token_file)
    try:
        note = Note(
            address=head,
            token_file=str(file) if file else None,
            host=socket.gethostname(),
            pid=process.pid,
            scratch=str(settings.scratch),
        )
        note.write(own_file(settings.role))
        await_ready(process, settings)
    except BaseException:
        kill(process, settings.scratch)
        raise
    return Started(note, process, settings.log)


def _sized(options: NodeOptions) -> NodeOptions:
    return replace(options, cpus=usable_cpus()) if options.cpus is None else options


def _address_of(host: str) -> str:
    try:
        address = socket.gethostbyname(host)
    except OSError, UnicodeError:
        address = None
    if address in (None, "0.0.0.0"):
        raise InputError(f"--host {host} is not an address at which others can reach this host.")
    if address.startswith("127.") and host not in (LOOPBACK, "localhost"):  # as Debian names itself
        raise InputError(
            f"--host {host} is {address}, which no other host can reach. Give its IP address."
        )
    return address
