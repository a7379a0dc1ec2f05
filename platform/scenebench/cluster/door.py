"""The port on which commands call the owner, one above Ray's own.

A Ray driver has to run on a node of the cluster and takes seconds to start. A login node is none,
and `platform runs` has no seconds. Nothing is unpickled until both sides have proved that they
hold Ray's token, which already lets its holder run any code on the cluster.
"""

import logging
import pickle
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from multiprocessing import AuthenticationError
from multiprocessing.connection import answer_challenge, deliver_challenge
from operator import attrgetter
from typing import Any, Self

from scenebench.errors import InputError, RunError

from .address import split

_GREETING_SECONDS = 5
_ANSWER_SECONDS = 120


class NoAnswer(InputError):
    """The head cannot be reached, or no longer."""


class _Line:
    """Messages over a socket. Unlike multiprocessing's own connections, it can time out."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.socket = connection

    def send_bytes(self, data: bytes) -> None:
        self.socket.sendall(len(data).to_bytes(8) + data)

    def recv_bytes(self, most: int | None = None) -> bytes:
        size = int.from_bytes(self._take(8))
        if most is not None and size > most:
            raise ConnectionError("another program listens there")
        return self._take(size)

    def _take(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := self.socket.recv(min(size - len(data), 1 << 20))):
                raise ConnectionError("the connection was closed")
            data += more
        return bytes(data)


def serve(target: object, address: str, token: str) -> socketserver.TCPServer:
    """Answer calls of `target`'s methods from threads, until the server is shut down."""
    version = metadata.version("scenebench").encode()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            line: Any = _Line(self.request)
            # multiprocessing asserts on a challenge of the wrong form.
            with suppress(OSError, AuthenticationError, AssertionError):
                self.request.settimeout(_GREETING_SECONDS)
                deliver_challenge(line, token.encode())
                answer_challenge(line, token.encode())
                line.send_bytes(version)
                self.request.settimeout(None)
                self.request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
                while True:
                    line.send_bytes(_answer(target, line.recv_bytes()))

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True
        request_queue_size = 128

    host, port = split(address)
    server = Server((host, port + 1), Handler)
    threading.Thread(target=server.serve_forever, name="door", daemon=True).start()
    return server


def _answer(target: object, request: bytes) -> bytes:
    try:
        name, arguments, options = pickle.loads(request)
        return pickle.dumps((attrgetter(name)(target)(*arguments, **options), None))
    except (InputError, RunError) as error:
        return pickle.dumps((None, error))
    except Exception as error:
        if not isinstance(error, OSError):
            logging.getLogger(__name__).exception("A call failed")
        return pickle.dumps((None, RunError(f"On the head: {type(error).__name__}: {error}")))


class Remote:
    """Stands for what a head serves: `remote.store.count()` is called there."""

    def __init__(
        self, address: str, token: str, moved: Callable[[], str | None] = lambda: None
    ) -> None:
        """After a call has failed, the next goes to the address that `moved` gives, if any."""
        self._address, self._token, self._moved = address, token, moved
        self._line: _Line | None = self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._line:
            self._line.socket.close()
            self._line = None

    def __getattr__(self, name: str) -> Any:
        return _Method(self, name)

    def _call(self, name: str, arguments: object, options: object) -> Any:
        if (line := self._line) is None:
            self._address = self._moved() or self._address
            line = self._line = self._connect()
        try:
            line.send_bytes(pickle.dumps((name, arguments, options)))
            reply = line.recv_bytes()
        except BaseException as error:
            self.__exit__()  # its answer must not be taken for that of the next call
            if isinstance(error, OSError):
                raise NoAnswer(f"The head at {self._address} stopped answering: {error}.") from None
            raise
        value, refusal = pickle.loads(reply)
        if refusal:
            raise refusal
        return value

    def _connect(self) -> _Line:
        host, port = split(self._address)
        line: Any = None
        try:
            line = _Line(socket.create_connection((host, port + 1), _GREETING_SECONDS))
            answer_challenge(line, self._token.encode())
            deliver_challenge(line, self._token.encode())
            theirs = line.recv_bytes().decode()
            if theirs != (ours := metadata.version("scenebench")):
                raise InputError(
                    f"The head at {self._address} has scenebench {theirs}, and "
                    f"{socket.gethostname()} has {ours}. Install the same version on both."
                )
        except (OSError, UnicodeError, AuthenticationError, InputError) as error:
            if line:
                line.socket.close()
            raise self._explained(error, port + 1) from None
        line.socket.settimeout(_ANSWER_SECONDS)
        connected: _Line = line
        return connected

    def _explained(self, error: Exception, port: int) -> Exception:
        if isinstance(error, InputError):
            return error
        if isinstance(error, AuthenticationError):
            return InputError(
                f"The head at {self._address} has another token. Copy the head's token file here, "
                "and name it in RAY_AUTH_TOKEN_PATH."
            )
        return NoAnswer(
            f"No scenebench head answers at {self._address} "
            f"({getattr(error, 'strerror', None) or error}). Check the address, that `platform "
            f"cluster up` ran there, and that port {port} is open."
        )


class _Method:
    def __init__(self, remote: Remote, name: str) -> None:
        self._remote, self._name = remote, name

    def __getattr__(self, name: str) -> _Method:
        return _Method(self._remote, f"{self._name}.{name}")

    def __call__(self, *arguments: object, **options: object) -> Any:
        return self._remote._call(self._name, arguments, options)
