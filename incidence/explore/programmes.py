"""Integer programmes that Ctrl-C can stop."""

import pickle
import subprocess
import sys
import time
from typing import Any

from scipy.optimize import milp

from incidence.errors import NoAnswerError

SECONDS_HERE = 0.75
OUT_OF_TIME = 1
# HiGHS may print, so the result leaves by a copy of standard output.
_CHILD = """
import os, pickle, sys, time
results = open(os.dup(1), "wb")
os.dup2(2, 1)
problem, deadline = pickle.load(sys.stdin.buffer)
from scipy.optimize import milp
problem["options"]["time_limit"] = max(0, deadline - time.time())
with results:
    pickle.dump(milp(**problem), results)
"""


def minimize(costs: Any, constraints: list[Any], seconds: float) -> Any:
    """scipy's `milp` in whole numbers, to the proved optimum or for `seconds`.

    HiGHS heeds no signal, so what it does not settle at once goes to a process that can be killed.
    """
    deadline = time.time() + seconds
    options = {"time_limit": min(seconds, SECONDS_HERE), "mip_rel_gap": 0}
    problem = {"c": costs, "constraints": constraints, "integrality": 1, "options": options}
    result = milp(**problem | {"options": dict(options)})
    # Starting the process takes about as long again.
    if result.status != OUT_OF_TIME or seconds < 3 * SECONDS_HERE:
        return result
    command, given = [sys.executable, "-P", "-c", _CHILD], pickle.dumps((problem, deadline))
    child = subprocess.run(command, input=given, capture_output=True, check=False)
    if child.returncode:
        raise NoAnswerError(f"the integer programme's process ended with status {child.returncode}")
    return pickle.loads(child.stdout)
