"""A worker process: reads pickled calls from standard input, and writes their answers to standard output."""

import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from queue import SimpleQueue
from typing import BinaryIO

from bandshare_protocol.errors import BandshareError, RunError
from bandshare_protocol.user_code.debuggers import forbid_debugging


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl-C reaches every process of the console
    tempfile.tempdir = sys.argv[1]
    calls = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a rule prints must not land among the answers
    forbid_debugging()
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(calls, inbox), daemon=True).start()
    experiment = None
    while True:
        try:
            function, packed, seeds = pickle.loads(inbox.get())
            if packed is not None:
                experiment = packed.open()
            answer = pickle.dumps(function(experiment, seeds), pickle.HIGHEST_PROTOCOL)
        except BandshareError as error:
            answer = pickle.dumps(error)
        except Exception:
            answer = pickle.dumps(RunError(f"A worker failed:\n{traceback.format_exc().rstrip()}"))
        sys.stdout.flush()
        answers.write(answer)
        answers.flush()


def _listen(calls: BinaryIO, inbox: SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, and then so does the worker, even in the middle of a run."""
    try:
        while True:
            inbox.put(pickle.load(calls))
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main()
