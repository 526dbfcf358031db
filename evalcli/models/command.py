"""A model that is a command, in any language: it reads and writes CSV."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import ModelError, UsageError
from evalcli.files import writing
from evalcli.models.children import Children
from evalcli.models.command_output import read_command_output
from evalcli.models.learner import Predicted
from evalcli.models.training_table import TrainingTable
from evalcli.options.models import ModelSpec
from evalcli.text import quoted


class CommandLearner:
    def __init__(
        self, spec: ModelSpec, training: TrainingTable, cells: pl.DataFrame, folder: Path, children: Children
    ) -> None:
        """`cells` holds the features as they were written, and then the label. The command runs in `folder`."""
        self.spec, self.training, self.cells, self.folder, self.children = spec, training, cells, folder, children
        self.warnings: list[str] = []
        program = spec.command[0]
        if "{" not in program and not self._found(program):
            raise UsageError(f"The model {spec.name} runs {quoted(program)}, which is not an executable program here.")

    def _found(self, program: str) -> str | None:
        """Left to itself, Windows would look in evalcli's working folder, and only for an .exe."""
        found = shutil.which(str(self.folder.resolve() / program) if os.path.dirname(program) else program)
        return found and os.path.abspath(found)

    def fit_predict(self, tuned: dict[str, Any], train: Array, tests: list[Array]) -> list[Predicted]:
        return [self._run(tuned, train, test, None) for test in tests]

    def save(self, tuned: dict[str, Any], threshold: float | None, path: Path) -> None:
        if any("{model}" in word for word in self.spec.command):
            everything = np.arange(len(self.cells))
            self._run(tuned, everything, everything, path)

    def _run(self, tuned: dict[str, Any], train: Array, test: Array, model: Path | None) -> Predicted:
        with tempfile.TemporaryDirectory(dir=self.children.folder, ignore_cleanup_errors=True) as scratch:
            files = {name: Path(scratch, f"{name}.csv") for name in ("train", "test", "predictions")}
            with writing(scratch):
                self.cells[train].write_csv(files["train"])
                self.cells[test, :-1].write_csv(files["test"], null_value='""' if self.cells.width == 2 else "")
            places = {name: str(path) for name, path in files.items()} | {"model": str(model or Path(scratch, "model"))}
            places |= {
                str(name): it if isinstance(it, str) else json.dumps(it)
                for name, it in (self.spec.params | tuned).items()
            }
            words = [
                re.sub(r"\{([^{}]+)\}", lambda match: places.get(match[1], match[0]), word)
                for word in self.spec.command
            ]
            return self._outcome(words, files["predictions"], len(test))

    def _outcome(self, words: list[str], predictions: Path, rows: int) -> Predicted:
        name, timeout = self.spec.name, self.spec.timeout
        try:
            child = self.children.start([self._found(words[0]) or words[0], *words[1:]], cwd=self.folder)
        except OSError as error:
            raise ModelError(f"The model {name} could not be started: {error.strerror}.") from None
        try:
            with child.within(timeout):
                status = child.process.wait()
            if status:
                raise child.failure(name, timeout)
            if not predictions.is_file():
                raise child.failure(name, timeout, "wrote no {predictions} file")
            try:
                return read_command_output(predictions, self.training.truth, rows)
            except UsageError as error:
                problem = str(error).replace(str(predictions), "its file").rstrip(".")
                raise child.failure(name, timeout, f"wrote unusable predictions: {problem}") from None
        finally:
            self.children.stop(child)
