# vegan's monoMDS from the classical start, which is not timed: FILE.
suppressMessages({ library(vegan); library(jsonlite) })
distances <- dist(read.csv(commandArgs(TRUE)[1]))
start <- cmdscale(distances)
seconds <- system.time(fit <- monoMDS(distances, start))[["elapsed"]]
cat(toJSON(list(seconds = seconds, stress = fit$stress), auto_unbox = TRUE, digits = NA), "\n")
