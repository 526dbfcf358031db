"""Starting a process so that it can be ended together with every process that it starts."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Started = tuple[subprocess.Popen[bytes], Callable[[], None]]

if sys.platform == "win32":
    import psutil
    import win32api
    import win32con
    import win32job

    def start_in_group(words: list[str], **how: Any) -> Started:
        """The process, and a function that kills its job."""
        job = win32job.CreateJobObject(None, "")
        # It waits until it is in the job, or its first children would be outside.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | win32con.CREATE_SUSPENDED
        process = subprocess.Popen(words, creationflags=flags, **how)
        handle = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, process.pid)
        win32job.AssignProcessToJobObject(job, handle)
        psutil.Process(process.pid).resume()
        return process, lambda: win32job.TerminateJobObject(job, 1)

else:

    def start_in_group(words: list[str], **how: Any) -> Started:
        """The process, and a function that kills its session."""
        process = subprocess.Popen(words, start_new_session=True, **how)

        def kill() -> None:
            # macOS gives the second error for a group whose members have all ended.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

        return process, kill
