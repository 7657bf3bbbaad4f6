"""Runs one cross-check for CTest, to which the status 77 means skipped."""

import sys
import unittest

SKIPPED = 77

try:
    suite = unittest.defaultTestLoader.loadTestsFromModule(
        __import__(f"tests.cross_checks.test_{sys.argv[1]}", fromlist=["tests"])
    )
except ModuleNotFoundError as error:
    if error.name not in ("h5py", "nbclient", "nbformat", "numpy", "PIL", "scipy", "torch", "torchvision"):
        raise
    print(f"skipped: {sys.executable} has no {error.name}")
    sys.exit(SKIPPED)

result = unittest.TextTestRunner(verbosity=2).run(suite)
sys.exit(1 if not result.wasSuccessful() or not result.testsRun else SKIPPED if result.skipped else 0)
