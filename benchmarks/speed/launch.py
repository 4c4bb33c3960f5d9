"""Run a command, and print its time, peak memory and output as JSON.

A child's peak starts at its parent's, so the parent has to be this small.
"""

import json
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)
    elapsed, peak = time.perf_counter() - start, None
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([1000 * elapsed, peak, done.stdout.decode("utf-8", "replace")]))
    sys.exit(done.returncode)
