"""A virtual machine with virtual radios, under QEMU's software emulation. It has no network device.

Its clock counts instructions and skips idle time, so load on the host breaks no handshake. But the clock races
whenever the guest waits for the host. So the disk is mapped as memory, and a command works on a copy of its folder.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.access_points import debian
from tests.access_points.disk import build_disk

MODULES = [
    *("crc32c_generic", "ext4", "nfit", "nd_pmem"),  # the disk
    *("virtio_pci", "9pnet_virtio", "9p"),  # the shared folder
    *("ccm", "ctr", "gcm", "ghash-generic", "cmac"),  # WPA2
    *("veth", "mac80211_hwsim"),
]
KERNEL_OPTIONS = [
    *("console=ttyS0", "quiet", "panic=-1", "firmware_class.path=/firmware", "mitigations=off"),
    "norandmaps",  # or QEMU would translate a program anew each time that it starts
]
MACHINE = [
    *("-accel", "tcg", "-icount", "shift=0,sleep=off"),
    *("-cpu", "Nehalem,+rdrand"),  # the least that NumPy needs, since wider vectors are slow to emulate
    *("-machine", "pc,nvdimm=on", "-m", "2G,slots=1,maxmem=8G"),
    *("-nodefaults", "-no-reboot", "-display", "none"),
]


class Guest:
    def __init__(self, scratch):
        self.scratch = scratch
        self.tree = debian.unpacked()
        self.disk = build_disk(self.tree, scratch)

    def run(self, command, folder, seconds):
        """Boots afresh, runs the command in the folder, which has the same path there, and returns what it printed."""
        console = self.scratch / "console.log"
        (kernel,) = self.tree.glob("boot/vmlinuz-*")
        qemu = [self.tree / "usr/bin/qemu-system-x86_64", *MACHINE, "-serial", f"file:{console}"]
        qemu += ["-L", self.tree / "usr/share/qemu", "-L", self.tree / "usr/share/seabios"]
        qemu += ["-kernel", kernel, "-append", " ".join(KERNEL_OPTIONS), "-initrd", self._initrd(_job(command, folder))]
        qemu += [
            "-object",
            f"memory-backend-file,id=disk,mem-path={self.disk},size={self.disk.stat().st_size},share=off",
        ]
        qemu += ["-device", "nvdimm,memdev=disk"]
        qemu += ["-virtfs", f"local,path={folder},mount_tag=shared,security_model=none"]
        env = os.environ | debian.library_path(self.tree)
        env["QEMU_MODULE_DIR"] = str(self.tree / "usr/lib/x86_64-linux-gnu/qemu")
        try:
            subprocess.run(qemu, env=env, stdin=subprocess.DEVNULL, check=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"The guest still ran after {seconds} s:\n{console.read_text()}") from None
        return console.read_text(errors="replace")

    def _initrd(self, job):
        root = self.scratch / "initrd"
        shutil.rmtree(root, ignore_errors=True)
        for name in ("applets", "dev", "disk", "firmware", "modules"):
            (root / name).mkdir(parents=True)
        (root / "job").write_text(job)
        shutil.copy(Path(__file__).with_name("init"), root)
        shutil.copy(self.tree / "bin/busybox", root)
        for name in ("regulatory.db", "regulatory.db.p7s"):
            shutil.copy(self.tree / f"lib/firmware/{name}-debian", root / "firmware" / name)
        for number, module in enumerate(_in_loading_order(self.tree, MODULES)):
            shutil.copy(module, root / "modules" / f"{number:02}-{module.name}")

        archive = self.scratch / "initrd.cpio"
        names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
        debian.output_of(root / "busybox", "cpio", "-o", "-H", "newc", "-F", archive, cwd=root, input=names)
        return archive


def _job(command, folder):
    folder = shlex.quote(str(folder))
    return f"""
        export PATH=/usr/sbin:/bin LANG=C.UTF-8
        mkdir -p {folder}
        cp -a /shared/. {folder}
        cd {folder}
        {shlex.join(command)}
        cp -a . /shared
    """


def _in_loading_order(tree, names):
    """The files of these kernel modules, each after those that it depends on."""
    files = {file.stem: file for file in tree.glob("lib/modules/*/kernel/**/*.ko")}
    order = {}

    def add(name):
        (needed,) = re.findall(rb"\0depends=([\w,-]*)\0", files[name].read_bytes())
        for other in filter(None, needed.decode().split(",")):
            add(other)
        order[name] = files[name]

    for name in names:
        add(name)
    return list(order.values())
