"""A Ray cluster of two nodes that stays on 127.0.0.1. As a script, it runs until its input is closed."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = {
    # Else Ray swaps 127.0.0.1 for the address that faces a public DNS server, and listens on all.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # else the head reports that it will not report
    "RAY_AUTH_MODE": "disabled",
}
"""For every process that imports Ray, the driver included."""


@contextmanager
def two_nodes():
    """Yield the cluster's address and its folder, with this process set up to be its driver.

    Node N has NODE_KEY=key-of-node-N in its environment.
    """
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:  # socket paths must be short
        # Without this file Ray asks the clouds' metadata addresses where it is, even with statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        own = {
            name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "MANYWAYS_"))
        }
        patient = {
            "RAY_worker_niceness": "0",
            "RAY_raylet_start_wait_time_s": "180",
            "RAY_health_check_failure_threshold": "60",
        }
        env = own | LOOPBACK | patient | {"HOME": folder, "RAY_TMPDIR": folder}
        with subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=env,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as keeper:
            address = next(line for line in keeper.stdout if line.startswith("127.0.0.1:"))
            with _driving(address.strip(), folder):
                yield address.strip(), Path(folder)


@contextmanager
def _driving(address, folder):
    import pytest

    with pytest.MonkeyPatch.context() as patch:
        # RAY_ADDRESS keeps `auto` from finding some other cluster on this machine.
        for name, value in (LOOPBACK | {"RAY_ADDRESS": address, "RAY_TMPDIR": folder}).items():
            patch.setenv(name, value)
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # if Ray was imported earlier
        patch.setattr("manyways.evals.cluster.driver._PATIENCE", 300)
        yield


def _serve():
    from ray.cluster_utils import Cluster

    cluster = Cluster(enable_token_auth=False)
    try:
        for number in (1, 2):
            os.environ["NODE_KEY"] = f"key-of-node-{number}"
            cluster.add_node(
                num_cpus=1,
                object_store_memory=80 * 2**20,
                node_ip_address="127.0.0.1",
                include_dashboard=False,
                include_log_monitor=False,
                no_monitor=True,
            )
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
