"""The first process in bubblewrap: drops root, sets resource limits, builds the program and executes it."""

import json
import os
import resource
import sys


def main() -> None:
    request = json.loads(sys.argv[1])
    if (user := request["user"]) is not None:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for name, wanted in request["limits"].items():
        kind = getattr(resource, name)
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))
    if (build := request["build"]) and os.spawnv(os.P_WAIT, build[0], build) != 0:
        sys.exit(1)
    os.write(request["started"], b".")
    os.close(request["started"])
    os.execv(request["command"][0], request["command"])


if __name__ == "__main__":
    main()
