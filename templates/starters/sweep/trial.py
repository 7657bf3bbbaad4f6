"""One trial: fits a linear model by stochastic gradient descent, and prints its error on unseen points."""

import argparse
import random

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--decay", type=float, required=True)
options = parser.parse_args()

generator = random.Random(1)
truth = [generator.gauss(0, 1) for _ in range(20)]
weights = [0.0] * len(truth)


def draw() -> tuple[list[float], float]:
    """A point, and by how much the model misses it."""
    point = [generator.gauss(0, 1) for _ in truth]
    miss = sum((weights[index] - truth[index]) * value for index, value in enumerate(point))
    return point, miss + generator.gauss(0, 0.5)


for _ in range(2000):
    point, miss = draw()
    for index, value in enumerate(point):
        weights[index] -= options.lr * (miss * value + options.decay * weights[index])

print("validation error:", sum(draw()[1] ** 2 for _ in range(2000)) / 2000)
