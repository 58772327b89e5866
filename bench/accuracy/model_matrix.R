# Rscript model_matrix.R FOLDER: for line k of formulas.txt, writes R's model matrix of table.csv to the file k.
setwd(commandArgs(trailingOnly = TRUE))
invisible(Sys.setlocale("LC_COLLATE", "C"))
library(splines)
table <- read.csv("table.csv", stringsAsFactors = TRUE)
formulas <- readLines("formulas.txt")
for (k in seq_along(formulas)) writeBin(as.numeric(t(model.matrix(as.formula(formulas[k]), table))), as.character(k))
