# Rscript rstanarm.R FILE TARGET ALGORITHM OUT: prints the seconds of stan_glm on every core, and the median
# effective sample size of its coefficients. OUT gets the draws, as doubles.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(rstanarm))
options(mc.cores = parallel::detectCores())
invisible(Sys.setlocale("LC_COLLATE", "C"))
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
sampling <- arguments[3] == "sampling"
seconds <- c()
for (run in seq_len(if (sampling) 1 else 11)) {
  seconds[run] <- system.time(gcFirst = FALSE,
    fit <- stan_glm(reformulate(".", arguments[2]), binomial(), data, algorithm = arguments[3], refresh = 0, seed = 1)
  )[["elapsed"]]
}
writeBin(as.numeric(t(as.matrix(fit))), arguments[4])
cat(median(seconds), if (sampling) median(summary(fit, pars = c("alpha", "beta"))[, "n_eff"]) else NaN, "\n")
