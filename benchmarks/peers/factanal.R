# factanal with five factors: FILE.
suppressMessages(library(jsonlite))
x <- as.matrix(read.csv(commandArgs(TRUE)[1]))
seconds <- replicate(3, system.time(fit <<- factanal(x, 5))[["elapsed"]])
cat(toJSON(list(seconds = median(seconds), loss = fit$criteria[["objective"]]), auto_unbox = TRUE, digits = NA), "\n")
