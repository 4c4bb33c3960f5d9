"""Run a command, and print its time, peak memory, output and CPU time as JSON.

A child's peak starts at its parent's, so the parent has to be this small.
"""

import json
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)
    elapsed = cpu = time.perf_counter() - start
    peak = None
    if sys.platform != "win32":
        import resource

        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak, cpu = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), used.ru_utime + used.ru_stime
    print(json.dumps([1000 * elapsed, peak, done.stdout.decode("utf-8", "replace"), 1000 * cpu]))
    sys.exit(done.returncode)
