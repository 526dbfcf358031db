"""The process in which estimators run. It answers pickled requests from its parent until its stdin closes."""

import inspect
import os
import pickle
import re
import sys
import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from evalcli.arrays import Array

MOST_LEVELS = 100
# What pandas reads as missing, so that the saved model treats raw rows as it treated these.
_MISSING_LEVELS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None")

_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?")
_SEEDS = {"random_state", "random_seed", "seed"}

Output = tuple[Array | None, Array | None, Array | None]


class Session:
    def load(self, features: list[Any], label: Array, classes: list[str], positive: int | None, seed: int) -> None:
        self.frame = pd.DataFrame({name: _raw(values, levels) for name, values, levels in features})
        self.numbers = [name for name, _, levels in features if levels is None]
        self.codes = [name for name, _, levels in features if levels and all(map(_NUMBER.fullmatch, levels))]
        self.categories = [name for name in self.frame if name not in {*self.numbers, *self.codes}]
        self.classes = pd.Index(_as_pandas_reads(classes))
        self.target = np.array(self.classes.tolist())[label] if classes else label
        self.positive, self.seed = 1 if positive is None else positive, seed % 2**32
        self._prepared: tuple[bool, list[Array], list[Array]] = True, [], []

    def check(self, name: str, params: dict[str, Any]) -> str | None:
        try:
            estimator = self._build(name, params)
        except (ImportError, AttributeError, TypeError) as error:
            return str(error)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            return f"{name} has no fit and predict methods"
        kind = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
        if kind == ("regressor" if len(self.classes) else "classifier"):
            return f"{name} is a {kind}, but the labels are {'classes' if len(self.classes) else 'values'}. See 'task'"
        return None

    def fit_predict(
        self, name: str, params: dict[str, Any], scale: bool, train: Array, tests: list[Array]
    ) -> tuple[list[Output], list[str]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # Copies, since an estimator may write to its input.
            inputs = [matrix.copy() for matrix in self._prepare([train, *tests], scale)]
            estimator = self._fitted(name, params, inputs[0], self.target[train])
            outputs = [self._predict(estimator, matrix) for matrix in inputs[1:]]
        return outputs, [f"{it.category.__name__}: {str(it.message).strip().partition(chr(10))[0]}" for it in caught]

    def save(self, name: str, params: dict[str, Any], scale: bool, threshold: float | None, path: str) -> None:
        preparation = self._preparation(scale)
        inputs = preparation.fit_transform(self.frame)
        model = self._fitted(name, params, inputs, self.target)
        if threshold is not None:
            model = self._cut_at(threshold, model).fit(inputs, self.target)
        with open(path, "wb") as file:
            pickle.dump(Pipeline([("prepare", preparation), ("model", model)]), file)

    def _cut_at(self, threshold: float, model: Any) -> Any:
        from sklearn.frozen import FrozenEstimator
        from sklearn.model_selection import FixedThresholdClassifier

        positive = self.classes.tolist()[self.positive]
        return FixedThresholdClassifier(FrozenEstimator(model), threshold=threshold, pos_label=positive)

    def _fitted(self, name: str, params: dict[str, Any], inputs: Array, target: Array) -> Any:
        """A model gets the user's own class names, on which parameters such as class_weight rely. One that refuses
        them, as XGBoost does, is wrapped in a committee of one, which turns them into 0 to k - 1 and back."""
        estimator = self._build(name, params)
        try:
            estimator.fit(inputs, target)
            return estimator
        except Exception as error:
            if not len(self.classes) or set(target.tolist()) == set(range(len(set(target.tolist())))):
                raise
            from sklearn.ensemble import VotingClassifier

            voting = "soft" if hasattr(estimator, "predict_proba") else "hard"
            try:
                return VotingClassifier([("model", self._build(name, params))], voting=voting).fit(inputs, target)
            except Exception:
                raise error from None

    def _build(self, name: str, params: dict[str, Any]) -> Any:
        module, _, class_name = name.rpartition(".")
        kind = getattr(import_module(module), class_name)
        if not (inspect.isclass(kind) and hasattr(kind, "fit")):
            raise TypeError(f"{name} is not a class with a fit method")
        np.random.seed(self.seed)
        # XGBoost's classes pass most parameters on to their base class.
        taken = {it for base in kind.__mro__ for it in inspect.signature(vars(base).get("__init__", kind)).parameters}
        own = inspect.signature(kind).parameters
        taken = taken if any(it.kind is it.VAR_KEYWORD for it in own.values()) else set(own)
        # CatBoost would leave a folder of logs behind.
        defaults: dict[str, Any] = {"allow_writing_files": False}
        if _SEEDS.isdisjoint(params):
            defaults["random_state"] = self.seed
        # The margins of pairs of classes are no scores of classes. The predicted classes are the same either way.
        mended = {"decision_function_shape": "ovr"} if "decision_function_shape" in params else {}
        return kind(**{key: value for key, value in defaults.items() if key in taken} | params | mended)

    def _preparation(self, scale: bool) -> ColumnTransformer:
        """Library parts only, so that the saved model loads without evalcli."""
        as_floats = FunctionTransformer(np.asarray, kw_args={"dtype": float})
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=MOST_LEVELS, sparse_output=False)
        numbers = make_pipeline(
            as_floats,
            SimpleImputer(strategy="median", keep_empty_features=True, add_indicator=True),
            StandardScaler(with_mean=scale, with_std=scale),
        )
        categories = make_pipeline(
            FunctionTransformer(np.asarray, kw_args={"dtype": str}),
            FunctionTransformer(np.char.strip),
            one_hot,
        )
        # pandas reads the code 1 as 1.0 where a column has gaps.
        codes = make_pipeline(as_floats, one_hot)
        kinds = [("numbers", numbers, self.numbers), ("categories", categories, self.categories)]
        return ColumnTransformer([*kinds, ("codes", codes, self.codes)])

    def _prepare(self, row_sets: list[Array], scale: bool) -> list[Array]:
        """Fitted on the first set alone. The last result is kept, since all candidates of a tuning share it."""
        scaled, before, matrices = self._prepared
        if scaled != scale or len(before) != len(row_sets) or not all(map(np.array_equal, before, row_sets)):
            preparation, train = self._preparation(scale), row_sets[0]
            trained = preparation.fit_transform(self.frame.take(train))
            matrices = [trained if rows is train else preparation.transform(self.frame.take(rows)) for rows in row_sets]
            self._prepared = scale, row_sets, matrices
        return matrices

    def _predict(self, estimator: Any, inputs: Array) -> Output:
        pred = np.asarray(estimator.predict(inputs)).ravel()
        if len(pred) != len(inputs):
            raise ValueError(f"predict gave {len(pred)} rows for {len(inputs)}")
        if not len(self.classes):
            return _finite(pred), None, None
        codes = self._codes(pred)
        if hasattr(estimator, "predict_proba"):
            return codes, None, self._by_class(estimator, _finite(estimator.predict_proba(inputs)), 0.0)
        if not hasattr(estimator, "decision_function"):
            return codes, None, None
        margins = _finite(estimator.decision_function(inputs))
        margins = self._by_class(
            estimator, np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, -1e300
        )
        return (codes, margins[:, self.positive], None) if len(self.classes) == 2 else (codes, None, margins)

    def _codes(self, names: Array) -> Array:
        codes = self.classes.get_indexer(names)
        if (codes < 0).any():
            raise ValueError(f"the model predicted {names[codes.argmin()]}, which is not one of the classes")
        return codes

    def _by_class(self, estimator: Any, values: Array, if_unseen: float) -> Array:
        """The model orders its columns its own way, and may not have seen every class."""
        if values.shape != (len(values), len(estimator.classes_)):
            raise ValueError(f"the model's scores have the shape {values.shape}, and not a column for each class")
        arranged = np.full((len(values), len(self.classes)), if_unseen)
        arranged[:, self._codes(np.asarray(estimator.classes_))] = values
        return arranged


def _as_pandas_reads(classes: list[str]) -> list[Any]:
    if [name.lower() for name in classes] == ["false", "true"]:
        return [False, True]
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes)
    return [int(name) if are_integers else name for name in classes]


def _raw(values: Array, levels: list[str] | None) -> Any:
    if levels is None:
        return values
    return pd.Series(
        np.array([*(np.nan if it in _MISSING_LEVELS else it for it in levels), np.nan], object)[values], dtype=object
    )


def _finite(values: Any) -> Array:
    numbers = np.asarray(values, float)
    if not np.isfinite(numbers).all():
        raise ValueError("the model predicted NaN or infinity")
    return numbers


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a model prints goes to the log, and it can read nothing that was meant for this loop.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    session = Session()
    while requests.peek(1):
        action, *arguments = pickle.load(requests)
        answer: tuple[str | None, Any]
        try:
            answer = None, getattr(session, action)(*arguments)
        except Exception as error:
            answer = f"{type(error).__name__}: {str(error).strip().rstrip('.')}", None
        sys.stdout.flush()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
