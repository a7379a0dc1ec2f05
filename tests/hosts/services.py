"""Debian's sshd, PostgreSQL and Slurm, on the hosts of a lab."""

import secrets
from pathlib import Path

from tests.hosts.lab import HOME, NOTES, SHARED, wait_for


def start_sshd(lab):
    """Let the desk's key in on every node."""
    for host in lab.hosts.values():
        (host.home / ".ssh").mkdir(mode=0o700)
        (host.home / ".bashrc").touch()
        host.run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", ".ssh/id_ed25519")
    key = (lab.desk.home / ".ssh/id_ed25519.pub").read_text()
    (lab.desk.home / ".ssh/config").write_text("StrictHostKeyChecking accept-new\n")
    for host in lab.nodes:
        (host.home / ".ssh/authorized_keys").write_text(key)
        own = [f"{k}={v}" for k, v in host.environment.items() if k.startswith("SCENEBENCH")]
        settings = [
            f"ListenAddress {host.ip}",
            f"HostKey {HOME}/.ssh/id_ed25519",
            "AuthenticationMethods publickey",
            f"SetEnv {' '.join(own)}",
        ]
        (host.home / "sshd_config").write_text("\n".join(settings) + "\n")
        host.serve("mkdir", "/run/sshd")
        host.serve("/usr/sbin/sshd", "-f", f"{HOME}/sshd_config", "-E", f"{NOTES}/sshd.log")


class Postgres:
    """A server on one host, which asks the others for a password."""

    def __init__(self, host):
        self.host, self.password = host, secrets.token_hex(12)
        self.url = f"postgresql://lab:{self.password}@{host.ip}/postgres"
        self._programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
        host.run("install", "-d", "-o", "postgres", "/tmp/postgres")
        access = ["--auth-local=trust", "--auth-host=scram-sha-256"]
        self._call("initdb", "--no-sync", "-U", "lab", "-E", "UTF8", "--locale=C", *access)
        with (host.disk / "tmp/postgres/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        self.start()
        self.query(f"ALTER USER lab PASSWORD '{self.password}'")

    def start(self):
        options = f"-k /tmp -c listen_addresses={self.host.ip}"
        self._call("pg_ctl", "-o", options, "-l", "/tmp/postgres/log", "start")

    def crash(self):
        self._call("pg_ctl", "-m", "immediate", "stop")

    def connect(self):
        """A connection through the server's socket file, since no network leads there from here."""
        import psycopg

        folder = self.host.disk / "tmp"
        (link := self.host.folder / "socket").unlink(missing_ok=True)
        link.symlink_to(folder)
        return psycopg.connect(host=str(link), user="lab", dbname="postgres", autocommit=True)

    def query(self, statement, *values):
        with self.connect() as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def _call(self, program, *arguments):
        postgres = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        self.host.run(*postgres, self._programs / program, "-D", "/tmp/postgres", *arguments)


SLURM = f"""
ClusterName=lab
SlurmctldHost=desk(192.0.2.10)
SlurmUser=root
StateSaveLocation=/tmp/slurm
SlurmdSpoolDir=/tmp/slurm
SlurmctldLogFile={NOTES}/slurm.log
SlurmdLogFile={NOTES}/slurm.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=requeue_delay=0,batch_sched_delay=0,sched_interval=2
AuthInfo=cred_expire=10
MessageTimeout=60
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=head,node1,node2 NodeAddr=192.0.2.[11-13] CPUs=4 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def start_slurm(lab):
    """The desk is the controller and the login node. Each node declares two GPUs."""
    shared = lab.folder / "shared"
    (shared / "slurm.conf").write_text(SLURM)
    (shared / "gres.conf").write_text("Name=gpu File=/run/gpu[0-1] Flags=nvidia_gpu_env\n")
    (shared / "munge.key").write_bytes(secrets.token_bytes(128))
    (shared / "munge.key").chmod(0o600)
    for host in lab.hosts.values():
        host.environment["SLURM_CONF"] = f"{SHARED}/slurm.conf"
        host.run("mkdir", "/tmp/slurm")
        host.serve("mkdir", "/run/munge")
        files = [f"--{kind}-file=/run/munge/{kind}" for kind in ("log", "pid", "seed")]
        host.serve("munged", "--force", f"--key-file={SHARED}/munge.key", *files)
    lab.desk.serve("slurmctld")
    for host in lab.nodes:
        for number in range(2):  # Slurm wants a device for each; these are /dev/null's twins
            host.serve("mknod", f"/run/gpu{number}", "c", "1", "3")
        host.serve("slurmd")
    idle = ["sinfo", "--noheader", "--partition=main", "--states=idle", "--format=%D"]
    wait_for(lambda: lab.desk.run(*idle).strip() == "3", "Slurm's nodes", 120)
