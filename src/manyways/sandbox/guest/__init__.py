"""Scripts that run inside a sandbox. They are found by file name, and import nothing of ours."""

from pathlib import Path


def script(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")
