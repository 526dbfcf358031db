"""One model's predictions as arrays: what reading hands to the engine."""

from dataclasses import dataclass, replace

from evalcli.arrays import Array, derive

ROW_FIELDS = ("label", "pred", "score", "proba", "weight", "count", "group", "cluster")


@dataclass(frozen=True, eq=False)
class Sample:
    task: str
    label: Array  # class codes, or values
    pred: Array | None = None
    score: Array | None = None  # of the positive class
    proba: Array | None = None  # a column for each class
    weight: Array | None = None
    count: Array | None = None
    group: Array | None = None
    cluster: Array | None = None
    groups: int = 1
    classes: tuple[str, ...] = ()
    positive: int = 1
    logits: bool = False

    def __len__(self) -> int:
        return len(self.label)

    @property
    def has_scores(self) -> bool:
        return self.score is not None or self.proba is not None

    def take(self, rows: Array | slice) -> "Sample":
        return replace(
            self, **{name: column[rows] for name in ROW_FIELDS if (column := getattr(self, name)) is not None}
        )

    def pooled(self) -> "Sample":
        return replace(self, group=None, groups=1)

    def at_threshold(self, threshold: float) -> "Sample":
        """With the classes that a threshold on the scores predicts."""
        assert self.score is not None
        is_second = self.positive == 1
        classes = derive(lambda score: (score >= threshold if is_second else score < threshold).view("u1"), self.score)
        return replace(self, pred=classes)
