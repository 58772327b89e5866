"""Writes two made-up tables: loans.csv to fit, and applicants.csv to score."""

import csv
import math
import random

REGIONS = {"east": 0.0, "north": 0.4, "south": -0.3, "west": 0.1}
COLUMNS = ["id", "age", "income", "amount", "region", "owns_home", "defaulted"]


def loan(number: int, rng: random.Random) -> list[object]:
    age, income = rng.randint(19, 75), round(rng.lognormvariate(10.6, 0.5), -2)
    amount, region, owns_home = round(rng.uniform(1000, 30000), -2), rng.choice(list(REGIONS)), rng.random() < age / 90
    logit = -1.2 - 0.02 * (age - 45) + 1.5 * amount / income + REGIONS[region] - 0.7 * owns_home
    defaulted = rng.random() < 1 / (1 + math.exp(-logit))
    return [f"L{number:05}", age, int(income), int(amount), region, owns_home, "yes" if defaulted else "no"]


def main() -> None:
    rng = random.Random(1)
    with open("loans.csv", "w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *(loan(number, rng) for number in range(2000))])
    with open("applicants.csv", "w", newline="") as file:
        csv.writer(file).writerows([COLUMNS[:-1], *(loan(number, rng)[:-1] for number in range(2000, 2008))])


if __name__ == "__main__":
    main()
