"""Programs that are not Python's, found on PATH. `.ci/tools` installs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; .ci/tools installs it")


def output_of(name, *arguments, env=None):
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | (env or {}), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
