"""tools/bazel on a host that has only coreutils and a stand-in for the conda installer."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

LAUNCHER = Path("tools/bazel").absolute()
HOST_TOOLS = "bash cat chmod dirname flock grep mkdir mv readlink rm sha256sum sleep touch uname"

# Installs a Bazel that prints its arguments, one to a line, then runs $AFTER_INSTALL.
INSTALLER = r"""#!/usr/bin/env bash
echo "$*" >>"$HOME/installs"
while [[ $1 != --prefix ]]; do shift; done
[[ ! -e $2 ]] || exit 1
mkdir -p "$2/bin"
printf '%s\n' '#!/usr/bin/env bash' 'printf "%s\n" "$@"' >"$2/bin/bazel-real"
chmod +x "$2/bin/bazel-real"
eval "${AFTER_INSTALL:-}"
"""


class Host:
    def __init__(self, home):
        self.home = home
        self.bin = home / "bin"
        self.bin.mkdir()
        for tool in HOST_TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))

    def add_installer(self, name="micromamba"):
        (self.bin / name).write_text(INSTALLER)
        (self.bin / name).chmod(0o755)

    def installs(self):
        return (self.home / "installs").read_text().splitlines()

    def start(self, *arguments, **variables):
        env = {"HOME": str(self.home), "PATH": str(self.bin), "DRYKILN_RULES": "registry"}
        return subprocess.Popen(
            [LAUNCHER, *arguments],
            env=env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, **variables):
        process = self.start(*arguments, **variables)
        output, errors = process.communicate()
        return process.returncode, output.splitlines(), errors


@pytest.fixture
def host(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("home"))


def test_says_what_the_host_lacks(host):
    status, _, errors = host.run("version")
    assert status == 1
    assert "micromamba, mamba or conda" in errors


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_installs_the_pinned_bazel_once(host, installer):
    host.add_installer(installer)
    for _ in range(2):
        status, arguments, _ = host.run("run", "a b", "")
        assert status == 0
        assert arguments[-3:] == ["run", "a b", ""]
    [install] = host.installs()
    assert " bazel=7.7.1=" in install


def test_two_at_once_share_one_installation(host):
    host.add_installer()
    processes = [host.start("version", AFTER_INSTALL="sleep 1") for _ in range(2)]
    assert [process.communicate()[0].split()[-1] for process in processes] == ["version"] * 2
    assert len(host.installs()) == 1


def test_an_interrupted_installation_starts_over(host):
    host.add_installer()
    process = host.start("version", AFTER_INSTALL="echo halfway; sleep 60")
    assert "halfway\n" in process.stderr
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert host.run("version")[0] == 0
    assert len(host.installs()) == 2


def test_a_failed_installation_is_not_used(host):
    host.add_installer()
    status, arguments, errors = host.run("version", AFTER_INSTALL="exit 3")
    assert (status, arguments) == (1, [])
    assert "could not install" in errors
    assert host.run("version")[0] == 0


def test_the_cache_can_be_chosen(host):
    host.add_installer()
    cache = host.home / "elsewhere"
    assert host.run("version", DRYKILN_CACHE=str(cache))[0] == 0
    assert f"--disk_cache={cache}/" in (cache / "bazelrc").read_text()
    assert not (host.home / ".cache").exists()


@pytest.mark.parametrize(
    ("variable", "value"), [("DRYKILN_RULES", "github"), ("DRYKILN_CACHE", "my cache")]
)
def test_refuses_a_bad_setting_by_name(host, variable, value):
    status, _, errors = host.run("version", **{variable: value})
    assert status != 0
    assert variable in errors
