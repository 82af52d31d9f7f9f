"""QEMU, a kernel and the Wi-Fi programs, from Debian's packages. They are unpacked into a cache, and not installed."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

PROGRAMS = [
    "busybox-static",
    "hostapd",
    "iproute2",
    "iw",
    "mosquitto",
    "qemu-system-x86",
    "wireless-regdb",
    "wpasupplicant",
]
KERNEL = "linux-image-amd64"  # the cloud kernel has no virtual radios


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def packages():
    """The programs, those of their libraries that the host lacks, and the kernel. Each is NAME=VERSION."""
    plan = output_of("apt-get", "install", "--simulate", "--reinstall", "--no-install-recommends", *PROGRAMS)
    wanted = re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan, re.MULTILINE)
    kernel = output_of("apt-cache", "show", "--no-all-versions", KERNEL)
    wanted += re.findall(r"^Depends: (\S+) \(= (\S+)\)", kernel, re.MULTILINE)
    return sorted(f"{name}={version}" for name, version in wanted)


def unpacked():
    """The folder that has the packages' files."""
    wanted = packages()
    cache = user_cache_path("bandshare-tests", ensure_exists=True)
    tree = cache / f"debian-{hashlib.sha256(' '.join(wanted).encode()).hexdigest()[:12]}"
    with FileLock(cache / "lock"):
        if not tree.exists():
            for outdated in cache.glob("debian-*"):
                shutil.rmtree(outdated)
            with tempfile.TemporaryDirectory(dir=cache) as downloads:
                output_of("apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root", *wanted, cwd=downloads)
                for package in sorted(Path(downloads).glob("*.deb")):
                    output_of("dpkg", "--extract", package, "tree", cwd=downloads)
                # Only a whole tree gets the name, so an interrupted build is done again.
                Path(downloads, "tree").rename(tree)
    return tree


def library_path(tree):
    """The environment in which the unpacked programs find their libraries."""
    return {"LD_LIBRARY_PATH": f"{tree}/usr/lib/x86_64-linux-gnu:{tree}/lib/x86_64-linux-gnu"}
