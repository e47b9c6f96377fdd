# bayesm with its default prior, one chain of 60,000 less a tenth: FOLDER camera|cruise.
suppressMessages({ library(bayesm); library(posterior); library(jsonlite) })
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))

if (commandArgs(TRUE)[2] == "camera") {
  people <- lapply(split(read("camera"), ~respondent), function(own)
    list(y = own$alternative[own$chosen == 1], X = as.matrix(own[4:13])))
} else {
  design <- read("cruise_design")
  design <- design[order(design$Version, design$Task, design$Concept), ]
  columns <- model.matrix(~ ., data.frame(lapply(design[-(1:3)], factor)))[, -1]
  people <- lapply(split(read("cruise_responses"), ~respondent), function(own)
    list(y = unlist(own[paste0("choice", 1:15)]), X = columns[design$Version == own$version, ]))
}
set.seed(1)
seconds <- system.time(invisible(capture.output(fit <- rhierMnlRwMixture(
  Data = list(p = nrow(people[[1]]$X) / length(people[[1]]$y), lgtdata = people),
  Prior = list(ncomp = 1), Mcmc = list(R = 60000, keep = 20, nprint = 0)
))))[["elapsed"]]
draws <- sapply(fit$nmix$compdraw[-(1:300)], function(draw)
  c(draw[[1]]$mu, sqrt(colSums(solve(draw[[1]]$rooti)^2))))
cat(toJSON(list(seconds = seconds, ess = min(apply(draws, 1, ess_bulk))), auto_unbox = TRUE), "\n")
