import os
import subprocess
import sys

from crowdtally.model.warm_up import load_kernels


def run(program, **environment):
    finished = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.split()


def test_every_kernel_loads_from_the_cache_without_heavy_imports():
    load_kernels()
    program = """
import sys
from crowdtally.model.warm_up import load_kernels
load_kernels()
modules = [module for name, module in sys.modules.items() if name.startswith("crowdtally.model.kernels.")]
kernels = {value for module in modules for value in vars(module).values() if hasattr(value, "py_func")}
entries = [kernel.stats for kernel in kernels if kernel.stats.cache_path]
print(len(entries), sum(not entry.cache_hits for entry in entries))
print("pandas" in sys.modules, "scipy.linalg" in sys.modules)
"""
    entries, *rest = run(program)
    assert int(entries) > 5 and rest == ["0", "False", "False"]


def test_kernels_work_where_no_cache_can_be_written():
    program = """
import tempfile
import numpy as np

def refuse(*arguments, **options):
    raise PermissionError("read-only file system")

tempfile.TemporaryFile = refuse  # numba's probe of a cache folder; permissions would not stop a test run as root
from crowdtally.model.kernels.tracking import collect
print(collect.stats.cache_path, *collect(np.ones((1, 1), np.int32), 0, 1, np.zeros(1, np.int64)))
"""
    assert run(program) == ["None", "1", "0"]
