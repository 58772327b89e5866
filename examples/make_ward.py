"""Writes a made-up table, ward.csv, in which sicker patients are more often treated."""

import csv
import math
import random


def patient(rng: random.Random) -> list[object]:
    age, severity = rng.randint(30, 85), rng.choice(["mild", "moderate", "severe"])
    sickness = {"mild": 0.0, "moderate": 0.7, "severe": 1.5}[severity]
    treated = rng.random() < 0.2 + 0.35 * sickness
    fluids = round(rng.uniform(0.5, 5), 1)
    logit = -2 + 0.04 * (age - 60) + sickness - 0.7 * treated + 0.25 * (fluids - 2.5) ** 2
    return [age, severity, int(treated), fluids, int(rng.random() < 1 / (1 + math.exp(-logit)))]


def main() -> None:
    rng = random.Random(1)
    with open("ward.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [["age", "severity", "treated", "fluids", "relapsed"], *(patient(rng) for _ in range(3000))]
        )


if __name__ == "__main__":
    main()
