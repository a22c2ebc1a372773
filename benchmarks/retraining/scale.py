"""Time and memory of `retrain` on 10,000 labelled and 1,000,000 unlabelled tweets, and on a tenth.

    uv run benchmarks/retraining/scale.py DATA_FOLDER

The folder holds sentiment140.jsonl.gz. The time is the whole command's, from files to file.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

LABELLED, UNLABELLED, TEST = 10_000, 1_000_000, 50_000


def write_files(source: Path, folder: Path, divisors: list[int]) -> None:
    with gzip.open(source) as file:
        lines = file.readlines()
    random.Random(0).shuffle(lines)
    (folder / "test.jsonl").write_bytes(b"".join(lines[:TEST]))
    labelled, unlabelled = lines[TEST : TEST + LABELLED], lines[-UNLABELLED:]
    for divisor in divisors:
        (folder / f"labelled-{divisor}.jsonl").write_bytes(b"".join(labelled[::divisor]))
        (folder / f"unlabelled-{divisor}.jsonl").write_bytes(b"".join(unlabelled[::divisor]))


def run(folder: Path, arguments: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak resident gigabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "opinionstream", *arguments.split()]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"opinionstream {arguments} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def retrain(folder: Path, method: str, divisor: int) -> tuple[float, float, float]:
    files = f"--labelled labelled-{divisor}.jsonl --unlabelled unlabelled-{divisor}.jsonl"
    return run(folder, f"retrain --method {method} {files} --output model")


def accuracy(folder: Path) -> float:
    run(folder, "classify --model model --input test.jsonl --output predicted.jsonl")
    truth, predicted = (
        [json.loads(line)["label"] for line in (folder / name).read_bytes().splitlines()]
        for name in ("test.jsonl", "predicted.jsonl")
    )
    return 100 * sum(a == b for a, b in zip(truth, predicted, strict=True)) / len(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    source = parser.parse_args().folder / "sentiment140.jsonl.gz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, source, folder, [100, 10, 1]).result()
        retrain(folder, "bi-ssl", 100)  # compiles the kernels
        print("| labelled | unlabelled | seconds | CPU seconds | GB | accuracy | of `lr` |")
        print("| ---: " * 7 + "|")
        for divisor in (10, 1):
            retrain(folder, "lr", divisor)
            baseline = accuracy(folder)
            seconds, cpu_seconds, gigabytes = retrain(folder, "bi-ssl", divisor)
            print(
                f"| {LABELLED // divisor:,} | {UNLABELLED // divisor:,} | {seconds:.0f}"
                f" | {cpu_seconds:.0f} | {gigabytes:.2f}"
                f" | {accuracy(folder):.1f} | {baseline:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
