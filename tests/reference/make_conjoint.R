# Simulates ratings of nine cards, and records R's answers in conjoint.json.
# Run it from this folder. It needs ordinal and jsonlite.
suppressMessages({ library(ordinal); library(jsonlite) })
set.seed(8)
cards <- data.frame(card = 1:9, brand = rep(c("a", "b", "c"), each = 3), price = c(10, 20, 30),
                    size = c("s", "m", "l", "m", "l", "s", "l", "s", "m"))
long <- merge(data.frame(respondent = 1:40, w = round(runif(40, 0.5, 2), 2)), cards)
own <- matrix(rnorm(120, sd = 0.7), 40)
felt <- own[long$respondent, 1] + (1 + own[long$respondent, 2]) * (long$brand == "b") +
  (long$size == "l") / 2 - (0.08 + own[long$respondent, 3] / 30) * long$price + rlogis(360) / 2
long$rating <- as.integer(cut(felt, c(-Inf, -3, -2, -1, 0, Inf)))
long <- long[-sample(360, 15), ]
write.csv(long, "simulated_ratings.csv", row.names = FALSE, quote = FALSE)
long$w <- long$w / mean(tapply(long$w, long$respondent, mean))

least_squares <- function(weights) {
  fit <- lm(rating ~ brand + price + size, long, weights = weights)
  x <- model.matrix(fit)
  bread <- solve(crossprod(x, weights * x))
  meat <- crossprod(rowsum(x * weights * resid(fit), long$respondent))
  list(estimate = unname(coef(fit)[-1]), std_error = unname(sqrt(diag(vcov(fit)))[-1]),
       clustered_std_error = unname(sqrt(diag(bread %*% meat %*% bread) * 40 / 39)[-1]),
       r_squared = summary(fit)$r.squared)
}
fit <- clm(factor(rating) ~ brand + price + size, data = long)
write_json(list(
  plain = least_squares(rep(1, nrow(long))), weighted = least_squares(long$w),
  ordinal = list(estimate = unname(fit$beta), std_error = unname(sqrt(diag(vcov(fit)))[-(1:4)]),
                 gaps = unname(diff(fit$alpha)), log_likelihood = fit$logLik)
), "conjoint.json", digits = 9, auto_unbox = TRUE, pretty = TRUE)
