# Rscript questions.R TABLE: prints the estimate and the delta method's error of each of questions.py's quantities.
table <- read.csv(commandArgs(trailingOnly = TRUE))
model <- glm(y ~ treated * x + splines::ns(z, 3) + g, binomial, table)
design <- function(...) model.matrix(delete.response(terms(model)), transform(table, ...), xlev = model$xlevels)
designs <- list(design(treated = 1), design(treated = 0), design(x = x + 1e-4), design(x = x - 1e-4),
                design(z = z + 1e-4), design(z = z - 1e-4), design(g = "c"), design(g = "a"), design(z = 2))
quantities <- function(beta) {
  p <- sapply(designs, function(x) mean(plogis(x %*% beta)))
  c(p[1] - p[2], (p[3] - p[4]) / 2e-4, (p[5] - p[6]) / 2e-4, p[7] - p[8], p[9], p[1] / p[2],
    exp(qlogis(p[1]) - qlogis(p[2])), beta["gb"] - beta["gc"])
}
beta <- coef(model)
at_estimate <- quantities(beta)
slopes <- sapply(seq_along(beta), function(j) (quantities(beta + 1e-4 * (seq_along(beta) == j)) - at_estimate) / 1e-4)
write.csv(data.frame(mean = at_estimate, sd = sqrt(diag(slopes %*% vcov(model) %*% t(slopes)))), row.names = FALSE)
