"""A real systemd in namespaces of its own, where the installer can do no harm. It needs root."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.rig.needs import lacking, program
from tests.rig.waiting import wait_until

BOOT_SCRIPT = Path(__file__).with_name("systemd_boot.sh")
CLONE_NEWNET = 0x40000000
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    """`given` appears inside, read-only, as /srv/given.

    While it runs, the calling thread and what that starts share its network, which is only a loopback.
    """

    def __init__(self, given):
        self.given = given
        self._cleanup = ExitStack()

    def __enter__(self):
        program("systemctl")
        program("ip")
        if os.geteuid():
            lacking("a private systemd needs root")
        with ExitStack() as cleanup:
            self._boot(cleanup)
            outside = cleanup.enter_context(Path("/proc/thread-self/ns/net").open())
            with Path(f"/proc/{self._pid}/ns/net").open() as inside:
                _join_network(inside)
            cleanup.callback(_join_network, outside)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _boot(self, cleanup):
        shutil.copy("/var/lib/dpkg/status", self.given / "dpkg-status")
        cgroup = _own_cgroup() / f"radard-test-{os.getpid()}"
        cgroup.mkdir()
        cleanup.callback(wait_until, lambda: _remove_cgroup(cgroup))
        namespaces = ["--pid", "--net", "--uts", "--ipc", "--cgroup", "--mount-proc", "--propagation=private"]
        boot = ["unshare", *namespaces, "--fork", "--kill-child", "bash", BOOT_SCRIPT, self.given]
        in_cgroup = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs"]
        parent = subprocess.Popen([*in_cgroup, *boot], stdin=subprocess.DEVNULL)
        cleanup.callback(parent.wait)
        cleanup.callback(parent.kill)
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        self._pid = int(wait_until(children.read_text))
        # Until systemd runs, the host's folders may still be writable in there.
        wait_until(lambda: Path(f"/proc/{self._pid}/comm").read_text() == "systemd\n")
        wait_until(lambda: self.run("systemctl is-active systemd-journald", check=False).returncode == 0)

    def command(self, script):
        enter = ["nsenter", f"--target={self._pid}", "--all"]
        return [*enter, "env", "-i", f"PATH={PATH}", "LANG=C.UTF-8", "bash", "-ec", script]

    def run(self, script, check=True, text=""):
        """Run a shell script inside, as root, with `text` as its input."""
        done = subprocess.run(self.command(script), input=text, capture_output=True, text=True)
        assert not check or done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}\n{self.journal()}"
        return done

    def output(self, script):
        return self.run(script).stdout.strip()

    def write(self, path, text):
        self.run(f"mkdir -p {Path(path).parent}; cat >{path}", text=text)

    def show(self, name):
        return self.output(f"systemctl show --value --property {name} radard")

    def journal(self):
        return self.run("journalctl --unit radard --output cat", check=False).stdout


def _own_cgroup():
    mounts = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True, text=True)
    if not mounts.stdout:
        lacking("a private systemd needs cgroup v2")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return Path(mounts.stdout.split()[0], own)


def _remove_cgroup(cgroup):
    """False while its last processes are still ending."""
    with suppress(OSError):
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()
    return not cgroup.exists()


def _join_network(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")
