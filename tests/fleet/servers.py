"""A private sshd and a private Slurm on loopback, run from unpacked packages in $FLEET_SERVERS."""

import os
import pwd
import socket
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

from sweeps import wait_until

ROOT = Path(os.environ["FLEET_SERVERS"])
LIBRARIES = ROOT / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
NOBODY = 65534


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process_id):
    """The process and its descendants."""
    found = [process_id]
    for parent in found:
        try:
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, children.read_text().split())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


class Daemon:
    def __init__(self, command, log, is_ready, **options):
        self.command, self.log, self.is_ready, self.options = command, log, is_ready, options
        self.process = None

    def start(self):
        if self.process is None:
            with open(self.log, "a") as log:
                self.process = subprocess.Popen(
                    self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
                )
            wait_until(lambda: self.process.poll() is not None or self.is_ready())
            assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        """As a power cut would: with all that it started, and no time to tidy up."""
        if self.process is not None:
            for process_id in family(self.process.pid):
                try:
                    os.kill(process_id, 9)
                except ProcessLookupError:
                    pass
            self.process.wait()
            self.process = None


class SshHosts:
    """As root, sshd would need a system account and a folder in /run. So it never runs as root, and
    nss_wrapper gives it an account of its own."""

    def __init__(self, folder, names):
        user = os.geteuid() or NOBODY
        group = os.getegid() if os.geteuid() else NOBODY
        self.home = folder / "home"
        self.home.mkdir()
        for key in ("host", "client"):
            subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", folder / key], check=True)
        (folder / "sshd").write_bytes((ROOT / "usr/sbin/sshd").read_bytes())
        (folder / "sshd").chmod(0o755)
        (folder / "passwd").write_text(f"bench:x:{user}:{group}::{self.home}:/bin/sh\n")
        (folder / "group").write_text(f"bench:x:{group}:\n")
        (folder / "known").write_text("private " + (folder / "host.pub").read_text())
        for path in (folder, self.home, folder / "host"):
            os.chown(path, user, group)
        accounts = {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(folder / "group"),
        }
        self.daemons = {}
        client = ""
        for name, port in zip(names, free_ports(len(names))):
            client += f"Host {name}\nPort {port}\n"
            settings = [
                f"ListenAddress=127.0.0.1:{port}",
                f"HostKey={folder}/host",
                f"AuthorizedKeysFile={folder}/client.pub",
                *"AuthenticationMethods=publickey StrictModes=no PidFile=none".split(),
            ]
            self.daemons[name] = Daemon(
                [folder / "sshd", "-De", "-f/dev/null", *(f"-o{line}" for line in settings)],
                folder / f"{name}.log",
                lambda port=port: is_listening(port),
                env=accounts,
                user=user,
                group=group,
                extra_groups=None if os.geteuid() else [],
            )
        # Whatever name is asked for, the client reaches nothing but these servers.
        (folder / "config").write_text(
            f"{client}Host *\nHostName 127.0.0.1\nPort {port}\nUser bench\nHostKeyAlias private\n"
            f"IdentityFile {folder}/client\nIdentityAgent none\nUserKnownHostsFile {folder}/known\n"
        )
        self.environment = {
            **os.environ,
            "PARALLEL_SSH": f"ssh -F {folder}/config",
            "PARALLEL_HOME": str(folder),
        }


class Slurm:
    """`features` gives each node's."""

    def __init__(self, folder, features):
        user = pwd.getpwuid(os.geteuid()).pw_name
        controller, *ports = free_ports(1 + len(features))
        self.environment = {
            **{key: value for key, value in os.environ.items() if "SLURM" not in key},
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{ROOT}/usr/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{LIBRARIES}:{LIBRARIES}/slurm-wlm",
        }
        nodes = "".join(
            f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} "
            f"Features={features[name]}\n"
            for name, port in zip(features, ports)
        )
        (folder / "slurm.conf").write_text(
            f"""ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
PluginDir={LIBRARIES}/slurm-wlm
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
{nodes}PartitionName=all Nodes=ALL Default=YES
"""
        )
        key = folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        programs = ROOT / "usr/sbin"
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        commands = {
            "munged": (
                [programs / "munged", "-Ff", f"--socket={folder}/munge.socket", *files],
                (folder / "munge.socket").exists,
            ),
            "slurmctld": ([programs / "slurmctld-wlm", "-Di"], lambda: is_listening(controller)),
        }
        for name in features:
            commands[name] = (
                [programs / "slurmd-wlm", "-D", "-N", name, "-d", programs / "slurmstepd-wlm"],
                lambda name=name: self.ask("sinfo", "-ho%T", f"-n{name}") == "idle",
            )
        self.daemons = {
            name: Daemon(
                command, folder / f"{name}.log", is_ready, env=self.environment, cwd=folder
            )
            for name, (command, is_ready) in commands.items()
        }

    def ask(self, *command):
        return subprocess.check_output(command, env=self.environment, text=True).strip()
