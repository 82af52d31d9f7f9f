import os
import signal
from pathlib import Path

# A shell's background job ignores Ctrl-C, and so would every process that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Compiled rules stay out of the user's own cache.
os.environ["BANDSHARE_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "bandshare")
