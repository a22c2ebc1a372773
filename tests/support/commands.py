"""Runs the command line as a user would: in a process of its own."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "opinionstream"]


def opinionstream(*arguments, env=None, check=True):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stderr
    return done
