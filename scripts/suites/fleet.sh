# shellcheck shell=bash
# sweep --ssh and --slurm, against a private sshd and a private Slurm on loopback. The servers are
# only unpacked, never installed; the libraries below are those that they link to.
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
need_packages parallel rsync openssh-client libnss-wrapper libwrap0 libhwloc15 libjson-c5 \
    liblua5.1-0 libyaml-0-2 libdbus-1-3

export FLEET_SERVERS=$root/build-test/fleet-servers
unpack_packages "$(uname -m)" "$FLEET_SERVERS" openssh-server munge libmunge2 slurmctld slurmd \
    slurm-client slurm-wlm-basic-plugins

use_complete_build
run_marked_tests
