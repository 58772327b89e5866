"""A target with two modes, and a Gaussian proposal in the trough between them. As the proposal narrows, a few draws
take all the weight and the diagnostics say so. The cure is a proposal with a part on each mode."""

import numpy as np
from figures import new_figure, save
from matplotlib.figure import Figure

import logis

TARGET = logis.Mixture([0.4, 0.6], [logis.Normal(-3, 1), logis.Normal(3, 1)])
SECOND_MOMENT = 10
PROPOSALS = {
    "sd 4": logis.Normal(0, 4**2),
    "sd 2": logis.Normal(0, 2**2),
    "sd 0.8": logis.Normal(0, 0.8**2),
    "mixture": logis.Mixture([1, 1], [logis.StudentT(5, -3, 1), logis.StudentT(5, 3, 1)]),
}


def run() -> dict[str, logis.WeightedDraws]:
    return {name: logis.importance_sample(TARGET.log_density, proposal) for name, proposal in PROPOSALS.items()}


def draw(results: dict[str, logis.WeightedDraws]) -> Figure:
    figure = new_figure(11, 4.6)
    grid = np.linspace(-8, 8, 300)
    for (densities, weights), (name, draws) in zip(
        figure.subplots(2, len(results), sharex=True).T, results.items(), strict=True
    ):
        densities.fill_between(grid, np.exp(TARGET.log_density(grid)), alpha=0.4, label="target")
        densities.plot(grid, np.exp(PROPOSALS[name].log_density(grid)), color="#d55e00", label="proposal")
        verdict = "reliable" if draws.reliable else "unreliable"
        densities.set(
            title=f"{name}: {verdict}\nk {draws.pareto_k:.2f}, {draws.ess:.0f} effective", yticks=[], xlim=(-8, 8)
        )
        weights.semilogy(draws.points[:, 0], np.exp(draws.log_weights), ".", markersize=2)
        weights.set(ylim=(1e-3, 1e4))
    figure.axes[0].legend(fontsize="small")
    figure.axes[len(results)].set(ylabel="weight")
    return figure


if __name__ == "__main__":
    save(draw(run()))
