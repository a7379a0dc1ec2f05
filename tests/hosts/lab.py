"""Hosts on one machine, each with a network, processes, a name and a disk of its own.

They are joined by a switch that has no way out, so what runs on them can reach and see only them.
They share the code, as if installed alike, and two caches that take long to build.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
HOME = "/run/disk/home"  # as each host sees its own
NOTES = "/run/notes"  # each host's, for what a test must still read when the disk is full
SHARED = "/run/shared"  # the same on all, for the tests that want a lab's network file system
_CACHES = ["meteor", "kernels"]
_DISK_SIZE = "4g"


def wait_for(condition, what, seconds=600, every=0.25):
    """The first true value of `condition()`. The limit is wide, for a machine under load."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(every)
    return value


class Namespaces:
    """Held open by a shell, which ends with all in them when this process does."""

    def __init__(self, prefix, kinds, setup):
        self.kinds = ["--pid", "--mount", "--net", *kinds]
        script = f"set -e\n{setup}\nip link set lo up\necho ready\ncat"
        unshare = ["unshare", *self.kinds, "--kill-child", "--mount-proc"]
        self.holder = subprocess.Popen(
            [*prefix, *unshare, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"ready\n"
        family = psutil.Process(self.holder.pid).children(recursive=True)
        self.first = next(process for process in family if process.name() == "sh")

    def enter(self, *kinds):
        return ["nsenter", f"--target={self.first.pid}", *(kinds or self.kinds)]

    def path(self, path):
        return Path(f"/proc/{self.first.pid}/root{path}")

    def close(self):
        self.holder.communicate()  # the shell ends with its input, and the kernel kills the rest


class Host:
    def __init__(self, lab, name, ip, ips):
        self.lab, self.name, self.ip = lab, name, ip
        self.folder = lab.folder / name
        self.notes = self.folder / "notes"
        self.notes.mkdir(parents=True)
        known = ips | {"localhost": "127.0.0.1", name: "127.0.1.1"}  # its own name, as on Debian
        (self.folder / "hosts").write_text("".join(f"{v} {k}\n" for k, v in known.items()))
        (disk := self.folder / "disk").mkdir()
        lab.on_switch("mount", "-t", "tmpfs", "-o", f"size={_DISK_SIZE},mode=755", "disk", disk)
        self.disk = lab.switch.path(disk)
        self.home = self.disk / "home"
        (self.home / "cache").mkdir(parents=True)
        for cache in _CACHES:
            (self.home / "cache" / cache).symlink_to(f"/run/cache/{cache}")
        (self.disk / "tmp").mkdir()
        (self.disk / "tmp").chmod(0o1777)
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": HOME,
            "USER": "root",
            "LANG": "C.UTF-8",
            "SCENEBENCH_HOME": f"{HOME}/scenebench",
            "SCENEBENCH_CACHE": f"{HOME}/cache",
        }
        self.daemons = []
        self.started = []
        self.boot()

    def boot(self):
        """Start the host, with its disk as it was left."""
        folder, lab = shlex.quote(str(self.folder)), shlex.quote(str(self.lab.folder))
        code = {ROOT, Path(sys.prefix), Path(sys.base_prefix)}
        hidden = [shlex.quote(str(path)) for path in sorted(code) if path.is_relative_to("/tmp")]
        mounts = [
            (f"{folder}/hosts", "/etc/hosts"),
            (f"{lab}/passwd", "/etc/passwd"),
            (f"{lab}/shared", SHARED),
            (shlex.quote(os.environ["SCENEBENCH_CACHE"]), "/run/cache"),
            (f"{folder}/notes", NOTES),
            (f"{folder}/disk", "/run/disk"),
            *((path, f"/run/disk{path}") for path in hidden),
            ("/run/disk/tmp", "/tmp"),
        ]
        setup = [
            f"hostname {self.name}",
            "mount -t tmpfs -o mode=755 run /run",
            "mount -t tmpfs shm /dev/shm",
            *(f"mount -o X-mount.mkdir --rbind {source} {target}" for source, target in mounts),
        ]
        switch = self.lab.switch.enter("--mount")
        self.spaces = Namespaces(switch, ["--uts", "--ipc"], "\n".join(setup))
        peer = ["peer", "eth0", "netns", str(self.spaces.first.pid)]
        self.lab.ip("link", "add", self.name, "master", "switch", "up", "type", "veth", *peer)
        self.run("ip", "address", "add", f"{self.ip}/24", "dev", "eth0")
        self.run("ip", "link", "set", "eth0", "up")
        for daemon in self.daemons:
            self.run(*daemon)

    def power_off(self):
        """End every process at once, without a word to the other hosts."""
        self.lab.ip("link", "delete", self.name)
        self.spaces.close()
        for process in self.started:
            process.communicate()
        self.started.clear()

    def serve(self, *daemon):
        """Run a command now and at every boot."""
        self.daemons.append(daemon)
        self.run(*daemon)

    def start(self, *command, **environment):
        process = subprocess.Popen(
            [*self.spaces.enter(), f"--wdns={HOME}", *map(str, command)],
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def run(self, *command, status=0, **environment):
        """What a command prints."""
        return self.finish(self.start(*command, **environment), status)

    def finish(self, process, status=0):
        out, errors = process.communicate(timeout=1800)
        self.started.remove(process)
        assert process.returncode == status, f"{self.name}: {process.args}\n{out}\n{errors}"
        return out

    def processes(self):
        """The host's processes, under this machine's ids."""
        own = self.spaces.path("/proc/1/ns/pid").stat().st_ino
        found = []
        for process in psutil.process_iter():
            try:
                if Path(f"/proc/{process.pid}/ns/pid").stat().st_ino == own:
                    found.append(process)
            except OSError:  # it has just ended
                continue
        return found

    def logs(self):
        kinds = {".log", ".out", ".err", ".txt", ".json"}
        return [path for path in self.disk.rglob("*") if path.suffix in kinds and path.is_file()]

    def keep_logs(self):
        """Copy them to the test's folder, since the disk goes with the lab."""
        for log in self.logs():
            copy = self.folder / "logs" / log.relative_to(self.disk)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # a run has just cleared up
                shutil.copyfile(log, copy)

    def signal(self, name, number):
        """Signal the one process of that name on this host."""
        [process] = [process for process in self.processes() if process.name() == name]
        process.send_signal(number)

    @contextmanager
    def unplugged(self):
        """Packets are lost, and neither end is told."""
        self.lab.ip("link", "set", self.name, "nomaster")
        try:
            yield
        finally:
            self.lab.ip("link", "set", self.name, "master", "switch")

    @contextmanager
    def disk_full(self):
        filler = self.disk / "filler"
        usage = os.statvfs(self.disk)
        self._resize((usage.f_blocks - usage.f_bfree) * usage.f_frsize + 2**24)
        try:
            subprocess.run(["cp", "/dev/zero", filler], capture_output=True, check=False)
            yield
        finally:
            self._resize(_DISK_SIZE)
            filler.unlink()

    def _resize(self, size):
        self.lab.on_switch("mount", "-o", f"remount,size={size}", self.folder / "disk")


class Lab:
    """Three hosts for a cluster, and the desk at which its user sits."""

    def __init__(self, folder, stack):
        self.folder = folder
        names = ["desk", "head", "node1", "node2"]
        ips = {name: f"192.0.2.{number}" for number, name in enumerate(names, start=10)}
        others = Path("/etc/passwd").read_text().partition("\n")[2]
        (folder / "passwd").write_text(f"root:*:0:0::{HOME}:/bin/bash\n{others}")
        (folder / "shared").mkdir()
        for cache in _CACHES:
            Path(os.environ["SCENEBENCH_CACHE"], cache).mkdir(parents=True, exist_ok=True)

        self.switch = Namespaces([], [], "ip link add switch up type bridge")
        stack.callback(self.switch.close)
        self.hosts = {}
        for name, ip in ips.items():
            self.hosts[name] = Host(self, name, ip, ips)
            stack.callback(self.hosts[name].power_off)
        self.desk, self.head, *self.workers = self.hosts.values()
        self.nodes = [self.head, *self.workers]

    def on_switch(self, *command):
        subprocess.run([*self.switch.enter(), *command], check=True)

    def ip(self, *arguments):
        subprocess.run([*self.switch.enter("--net"), "ip", *arguments], check=True)


@contextmanager
def open_lab(folder):
    with ExitStack() as stack:
        yield Lab(folder, stack)
