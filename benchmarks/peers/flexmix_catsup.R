# flexmix on catsup, 1 to 10 classes with one start each: FILE.
suppressMessages({ library(flexmix); library(survival); library(jsonlite) })

wide <- read.csv(commandArgs(TRUE)[1])
brands <- c("hunts32", "heinz28", "heinz32", "heinz41")
long <- do.call(rbind, lapply(brands, function(brand) data.frame(
  id = wide$id, task = seq_len(nrow(wide)), brand = factor(brand, brands),
  disp = wide[[paste0("disp.", brand)]], feat = wide[[paste0("feat.", brand)]],
  price = wide[[paste0("price.", brand)]], chosen = wide$choice == brand
)))
long <- long[order(long$task), ]

set.seed(1)
seconds <- system.time(fits <- lapply(1:10, function(classes) suppressWarnings(flexmix(
  chosen ~ disp + feat + price + brand | id,
  model = FLXMRcondlogit(strata = ~task), data = long, k = classes
))))[["elapsed"]]
cat(toJSON(
  list(seconds = unbox(seconds), log_likelihood = sapply(fits, function(fit) fit@logLik)),
  digits = NA
), "\n")
