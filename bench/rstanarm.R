# Rscript rstanarm.R FILE TARGET SEPARATOR: prints the seconds of stan_glm's default sampler on every core, and the
# median over the coefficients of its effective sample size.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(rstanarm))
data <- read.csv(arguments[1], sep = arguments[3], stringsAsFactors = TRUE)
seconds <- system.time(
  fit <- stan_glm(reformulate(".", arguments[2]), binomial(), data, cores = parallel::detectCores(), refresh = 0, seed = 1)
)[["elapsed"]]
cat(seconds, median(summary(fit, pars = c("alpha", "beta"))[, "n_eff"]), "\n")
