"""A command model for run_command.yaml: the share of positives among the k nearest training rows."""

import csv
import math
import sys


def read(path: str) -> list[list[float]]:
    with open(path, newline="") as file:
        return [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]


def main(train_path: str, test_path: str, predictions_path: str, k: str) -> None:
    train = read(train_path)  # the label is the last column
    with open(predictions_path, "w") as predictions:
        print("score", file=predictions)
        for point in read(test_path):
            nearest = sorted(train, key=lambda row, point=point: math.dist(row[:-1], point))[: int(k)]
            print(sum(row[-1] for row in nearest) / len(nearest), file=predictions)


if __name__ == "__main__":
    main(*sys.argv[1:])
