"""Fetches Java libraries once, into the cache that ./dev keeps outside the checkout."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

# The pinned JDK's own list of authorities lacks any that a company has added to the system's.
SYSTEM_TRUST_STORES = [Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")]


def class_path(pom):
    """The class path of everything that `pom` depends on."""
    cache = Path(os.environ["WEIR_CACHE"]) / "jars"
    cache.mkdir(parents=True, exist_ok=True)
    jars = cache / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            partial = jars.with_suffix(".part")
            command = ["mvn", "--batch-mode", "--quiet", "--file", pom, COPY_DEPENDENCIES]
            command += [f"-Dmaven.repo.local={cache / 'repository'}"]  # Java ignores $HOME
            command += [f"-Djavax.net.ssl.trustStore={path}" for path in SYSTEM_TRUST_STORES if path.exists()]
            subprocess.run([*command, f"-DoutputDirectory={partial}"], check=True, cwd=cache)
            partial.rename(jars)
    return f"{jars}/*"
