# Rscript multilevel.R PEER FILE FORMULA: prints the seconds of one fit, and for rstanarm the least effective sample size
# of its coefficients and covariances.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
model <- as.formula(arguments[3])
groupings <- unique(unlist(lapply(lme4::findbars(model), function(bar) all.vars(bar[[3]]))))
data[groupings] <- lapply(data[groupings], factor)
suppressPackageStartupMessages(library(arguments[1], character.only = TRUE))
options(mc.cores = parallel::detectCores())
started <- Sys.time()
fit <- switch(arguments[1],
  lme4 = glmer(model, data, binomial),
  glmmTMB = glmmTMB(model, data, binomial),
  rstanarm = stan_glmer(model, data, binomial, refresh = 0, seed = 1)
)
seconds <- as.numeric(Sys.time() - started, units = "secs")
size <- NaN
if (arguments[1] == "rstanarm") size <- min(summary(fit, pars = c("alpha", "beta"), regex_pars = "^Sigma")[, "n_eff"])
cat(seconds, size, "\n")
