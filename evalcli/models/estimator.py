"""A model that is a scikit-learn-compatible class.

It runs in a worker process, so that a crash, a hang or a stray print cannot harm the run.
"""

import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.models.children import Child, Children
from evalcli.models.learner import Predicted
from evalcli.models.training_table import TrainingTable
from evalcli.options.models import ModelSpec

# BLAS sums differ in their last bits with the number of threads, and --jobs must not change results.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}


class Workers:
    """A process for each job, which holds the data and serves every estimator."""

    def __init__(self, jobs: int, folder: Path, children: Children) -> None:
        words = [sys.executable, "-P", "-m", "evalcli.models.worker"]
        paths = os.pathsep.join([*map(os.path.abspath, sys.path), str(folder.resolve())])
        how = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "env": os.environ | _ENVIRONMENT | {"PYTHONPATH": paths},
        }
        # They import scikit-learn while the data is being read.
        self._idle = [children.start(words, **how) for _ in range(jobs)]
        self._available = threading.Semaphore(jobs)

    def load(self, training: TrainingTable, seed: int) -> None:
        features = [tuple(feature) for feature in training.features]
        label, truth = training.label.values, training.truth
        for child in self._idle:
            self._exchange(child, "worker", None, ("load", features, label, list(truth.names), truth.positive, seed))

    def ask(self, spec: ModelSpec, *request: Any, timed: bool = True) -> Any:
        with self._available:
            child = self._idle.pop()
            try:
                return self._exchange(child, spec.name, spec.timeout if timed else None, request)
            finally:
                self._idle.append(child)

    @staticmethod
    def _exchange(child: Child, model: str, timeout: float | None, request: tuple[Any, ...]) -> Any:
        assert child.process.stdin and child.process.stdout
        try:
            with child.within(timeout):
                pickle.dump(request, child.process.stdin)
                child.process.stdin.flush()
                problem, answer = pickle.load(child.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise child.failure(model, timeout) from None
        if problem:
            raise child.failure(model, timeout, f"failed with {problem}")
        return answer


class EstimatorLearner:
    def __init__(self, spec: ModelSpec, workers: Workers) -> None:
        self.spec, self.workers = spec, workers
        self.warnings: list[str] = []
        if problem := workers.ask(spec, "check", spec.estimator, spec.params | spec.candidates[0], timed=False):
            raise UsageError(f"The model {spec.name} cannot be used: {problem.rstrip('.')}.")

    def fit_predict(self, tuned: dict[str, Any], train: Array, tests: list[Array]) -> list[Predicted]:
        outputs, warnings = self.workers.ask(
            self.spec, "fit_predict", self.spec.estimator, self.spec.params | tuned, self.spec.scale, train, tests
        )
        self.warnings = sorted({*self.warnings, *warnings})
        return [Predicted(*output) for output in outputs]

    def save(self, tuned: dict[str, Any], threshold: float | None, path: Path) -> None:
        self.workers.ask(
            self.spec, "save", self.spec.estimator, self.spec.params | tuned, self.spec.scale, threshold, str(path)
        )
