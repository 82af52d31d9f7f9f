"""Starts programs in the guest and waits for conditions. All seconds are the guest's own."""

import os
import subprocess
import time
from pathlib import Path


def output_of(command, namespace=None):
    return subprocess.run(_within(namespace, command), check=True, stdout=subprocess.PIPE, text=True).stdout


class Program:
    """A program in the background. All that it prints, over all its starts, goes to logs/NAME.log."""

    def __init__(self, name, command, namespace=None, **env):
        self.command = _within(namespace, command)
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | env
        self.log_file = Path(f"logs/{name}.log")
        self.log_file.parent.mkdir(exist_ok=True)
        self.start()

    def start(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def has_ended(self):
        return self.process.poll() is not None

    def stop(self):
        """Returns its exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()


def wait_for(what, condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}")
        time.sleep(0.25)


def _within(namespace, command):
    """`ip` replaces itself with the program, so signals reach the program."""
    prefix = ["ip", "netns", "exec", namespace] if namespace else []
    return prefix + command.split()
