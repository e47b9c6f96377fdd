# rpart at its default complexity, with ten folds, on all but the last 20,000 rows: FILE.
suppressMessages({ library(rpart); library(jsonlite) })
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
held <- tail(d, 20000)
seconds <- system.time(fit <- rpart(y ~ ., head(d, -20000), cp = 0.01, xval = 10))[["elapsed"]]
cat(toJSON(list(seconds = seconds, accuracy = mean(predict(fit, held, type = "class") == held$y)), auto_unbox = TRUE, digits = NA), "\n")
