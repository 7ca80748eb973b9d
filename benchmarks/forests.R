# randomForestSRC as a peer. Arguments: a CSV file, a formula, the cause (0 for none), subsamples.
# Prints a line of out-of-bag predictions. Then the processor's seconds, the out-of-bag error, and
# the columns from the most important down.
suppressMessages({ library(randomForestSRC); library(survival) })
options(rf.cores = 1, mc.cores = 1)
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
cause <- as.integer(arguments[3])
subsamples <- as.integer(arguments[4])
set.seed(1)

times <- system.time({
  forest <- rfsrc(as.formula(arguments[2]), data, ntree = 250, importance = "permute",
    block.size = 1, use.uno = FALSE, na.action = if (anyNA(data)) "na.impute" else "na.omit",
    splitrule = if (cause) "logrank", cause = if (cause) cause)
  if (subsamples) subsample(forest, B = subsamples, importance = "permute", verbose = FALSE)
})
seconds <- times[["user.self"]] + times[["sys.self"]]

importance <- sort(as.matrix(forest$importance)[, max(cause, 1)], decreasing = TRUE)
error <- as.matrix(forest$err.rate)[250, max(cause, 1)]
cat(as.matrix(forest$predicted.oob)[, max(cause, 1)], "\n")
cat(seconds, error, sprintf("%s=%.3f", names(importance), importance), "\n")
