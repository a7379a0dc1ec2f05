#!/bin/sh
# Installs the programs that the tests drive, where they are missing: Java for the oracle of the
# caption metrics, PostgreSQL, Chromium, strace with iproute2 for the network trace, and sshd with
# rsync for Ray's launcher. With the argument "slurm", Slurm too.
set -eu

missing=""
command -v java >/dev/null || missing="$missing default-jre-headless"
command -v chromium >/dev/null || missing="$missing chromium"
command -v strace >/dev/null || missing="$missing strace"
command -v ip >/dev/null || missing="$missing iproute2"
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
command -v rsync >/dev/null || missing="$missing rsync"
[ -x /usr/sbin/sshd ] || missing="$missing openssh-server"
if [ "${1:-}" = slurm ]; then
    for package in slurmctld slurmd; do
        [ -x /usr/sbin/$package ] || missing="$missing $package"
    done
    command -v sbatch >/dev/null || missing="$missing slurm-client"
fi
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "The tests need these Debian packages, or their equivalents:$missing" >&2
    exit 1
fi
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
if [ ! -x /usr/sbin/sshd ]; then
    # The tests start their own on test hosts. This machine is not to be opened to the network.
    echo "Writing /etc/ssh/sshd_not_to_be_run, which keeps the new sshd from starting." >&2
    $sudo mkdir -p /etc/ssh
    $sudo touch /etc/ssh/sshd_not_to_be_run
fi
$sudo apt-get update
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
