"""Writes two made-up tables of patients in clinics: visits.csv to fit, and patients.csv to score."""

import csv
import math
import random


def visits_to(clinic: int, rng: random.Random) -> list[list[object]]:
    level, benefit = rng.gauss(0, 0.8), rng.gauss(0.7, 0.5)
    rows: list[list[object]] = []
    for _ in range(int(rng.lognormvariate(3.6, 0.9)) + 2):
        age, treated = rng.randint(20, 85), rng.randint(0, 1)
        logit = level + benefit * (treated - 0.5) + 0.6 - ((age - 40) / 28) ** 2
        rows.append([f"C{clinic:02}", age, treated, int(rng.random() < 1 / (1 + math.exp(-logit)))])
    return rows


def main() -> None:
    rng = random.Random(3)
    with open("visits.csv", "w", newline="") as file:
        rows = [row for clinic in range(1, 41) for row in visits_to(clinic, rng)]
        csv.writer(file).writerows([["clinic", "age", "treated", "recovered"], *rows])
    with open("patients.csv", "w", newline="") as file:
        csv.writer(file).writerows([["clinic", "age", "treated"], ["C01", 50, 1], ["C02", 50, 1], ["C99", 50, 1]])


if __name__ == "__main__":
    main()
