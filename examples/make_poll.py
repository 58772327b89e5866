"""Writes two made-up tables: poll.csv, with too many graduates, and census.csv, with the people of each kind."""

import csv
import math
import random
from itertools import product

AGES = {"18-29": 0.6, "30-44": 0.2, "45-64": -0.1, "65+": -0.5}
STATES = [f"S{number:02}" for number in range(1, 31)]
GRADUATE_RESPONSE = 3


def main() -> None:
    rng = random.Random(1)
    leanings = {state: rng.gauss(0, 0.4) for state in STATES}
    sizes = {state: rng.lognormvariate(12, 0.8) for state in STATES}
    cells = list(product(STATES, AGES, (0, 1)))
    people = [round(sizes[state] * rng.uniform(0.8, 1.2) * (0.3 if graduate else 0.7)) for state, _, graduate in cells]
    with open("census.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["state", "age", "graduate", "people"],
                *((*cell, count) for cell, count in zip(cells, people, strict=True)),
            ]
        )

    reach = [count * GRADUATE_RESPONSE ** cell[2] for cell, count in zip(cells, people, strict=True)]
    with open("poll.csv", "w", newline="") as file:
        csv.writer(file).writerow(["state", "age", "graduate", "supports"])
        for state, age, graduate in rng.choices(cells, reach, k=2500):
            logit = -0.4 + leanings[state] + AGES[age] + 0.9 * graduate
            csv.writer(file).writerow([state, age, graduate, int(rng.random() < 1 / (1 + math.exp(-logit)))])


if __name__ == "__main__":
    main()
