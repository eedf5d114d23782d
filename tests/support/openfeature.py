"""OpenFeature's Python SDK and its OFREP provider, which conda-forge lacks. They are installed once, into the
cache that ./dev keeps outside the checkout."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

PACKAGES = [
    "openfeature-sdk==0.10.0",
    "openfeature-provider-ofrep==0.3.0",
    "requests==2.34.2",
    "certifi==2026.10.19.post1",
    "charset-normalizer==3.5.3",
    "idna==3.22",
    "urllib3==2.8.1",
]


def openfeature_path():
    """A folder for `sys.path`."""
    cache = Path(os.environ["WEIR_CACHE"]) / "python"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / hashlib.sha256(" ".join([sys.version, *PACKAGES]).encode()).hexdigest()[:12]
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".part")
            command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:"]
            subprocess.run([*command, "--no-deps", "--target", partial, *PACKAGES], check=True)
            partial.rename(folder)
    return folder
