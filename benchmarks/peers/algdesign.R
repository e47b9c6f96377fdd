# AlgDesign's optFederov with its defaults, on the full factorial: LEVELS CARDS.
suppressMessages({ library(AlgDesign); library(jsonlite) })
sizes <- as.integer(strsplit(commandArgs(TRUE)[1], ",")[[1]])
candidates <- gen.factorial(sizes, factors = "all")
set.seed(1)
runs <- replicate(3, {
  seconds <- system.time(found <- optFederov(~ ., candidates, nTrials = as.integer(commandArgs(TRUE)[2])))
  x <- cbind(1, do.call(cbind, Map(function(column, size)
    (contr.poly(size) * sqrt(size))[as.integer(column), , drop = FALSE], found$design, sizes)))
  c(seconds[["elapsed"]], det(crossprod(x) / nrow(x))^(1 / (ncol(x) - 1)))
})
cat(toJSON(list(seconds = mean(runs[1, ]), d_efficiency = runs[2, ]), auto_unbox = TRUE, digits = NA), "\n")
