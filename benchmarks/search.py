"""Times the whole `manyways tune` command, tracking included: 500 trials, 500 questions, 40 ways.

python -m benchmarks.search
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.search_tables import simulate

TARGET_SECONDS = 30


def main() -> None:
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    command = [sys.executable, "-c", "from manyways.cli.app import main; main()", "tune", "table.jsonl"]
    with tempfile.TemporaryDirectory() as folder:
        lines = (record.model_dump_json() for record in simulate(500, 40, seed=0))
        Path(folder, "table.jsonl").write_text("\n".join(lines))
        for tracking in ("--no-track", "--track"):
            before, started = os.times(), time.perf_counter()
            arguments = [*command, "--trials", "500", tracking]
            subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
            after = os.times()
            cpu = after.children_user + after.children_system - before.children_user - before.children_system
            print(f"{tracking}: {cpu:.1f} s of CPU, {time.perf_counter() - started:.1f} s on the clock")
    print(f"The target is {TARGET_SECONDS} s with tracking.")


if __name__ == "__main__":
    main()
