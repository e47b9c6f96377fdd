# Simulates a panel with normal tastes, and records R's answers in individual.json: mixed logits by
# Gauss-Hermite quadrature, which needs no draws, and long runs of bayesm.
# Run it from this folder, with the path of camera.csv. It needs statmod, numDeriv, bayesm,
# posterior and jsonlite.
suppressMessages({
  library(statmod); library(numDeriv); library(bayesm); library(posterior); library(jsonlite)
})
set.seed(31)
people <- 100; tasks <- 8
panel <- expand.grid(alternative = 1:3, task = 1:tasks, respondent = 1:people)[3:1]
panel$brand <- sample(c("a", "b", "c"), nrow(panel), TRUE)
panel$price <- round(runif(nrow(panel), 1, 4), 1)
panel$w <- round(runif(people, 0.3, 3), 2)[panel$respondent]
panel$age <- round(runif(people, 20, 70))[panel$respondent]
brands <- t(c(0, 0.8, -0.5) + matrix(rnorm(3 * people, sd = 0.9), 3))
slope <- rnorm(people, -1, 0.6)[panel$respondent] + (panel$age - 45) / 60
utility <- brands[cbind(panel$respondent, match(panel$brand, c("a", "b", "c")))] +
  slope * panel$price - log(-log(runif(nrow(panel))))
set <- rep(1:(people * tasks), each = 3)
panel$chosen <- as.integer(utility == ave(utility, set, FUN = max))
write.csv(panel, "simulated_panel.csv", row.names = FALSE, quote = FALSE)
design <- model.matrix(~ brand + price, panel)[, -1]

# `tastes` turns parameters and standard normal nodes, one a column, into coefficients.
mixed <- function(tastes, start, dimensions = 3, weights = rep(1, people)) {
  rule <- gauss.quad.prob(if (dimensions == 1) 80 else 22, "normal")
  nodes <- t(expand.grid(rep(list(rule$nodes), dimensions)))
  mass <- apply(expand.grid(rep(list(rule$weights), dimensions)), 1, prod)
  nodes <- nodes[, mass > 1e-10, drop = FALSE]; mass <- mass[mass > 1e-10]
  against <- design - design[panel$chosen == 1, ][set, ]
  joint <- function(p) {
    logs <- -log(rowsum(exp(pmin(against %*% tastes(p, nodes), 600)), set))
    t(t(exp(rowsum(logs, rep(1:people, each = tasks)))) * mass)
  }
  each <- function(p) weights / mean(weights) * log(rowSums(joint(p)))
  total <- function(p) sum(each(p))
  p <- nlminb(start, function(p) -total(p))$par
  ordinary <- solve(-hessian(total, p, method.args = list(r = 2, d = 0.01)))
  clustered <- ordinary %*% crossprod(jacobian(each, p, "simple")) %*% ordinary
  list(log_likelihood = total(p), estimate = p, std_error = sqrt(diag(ordinary)),
       clustered_std_error = sqrt(diag(clustered) * people / (people - 1)),
       own_price = unname(drop(prop.table(joint(p), 1) %*% tastes(p, nodes)[3, ])))
}
# Independent noise of size 1 on each of three brands gives their differences this root.
alike <- t(chol(matrix(c(2, 1, 1, 2), 2)))
normal <- function(p, z) p[1:3] + rbind(p[4] * alike %*% z[1:2, ], p[5] * z[3, ])
answers <- list(
  normal = mixed(normal, c(0.8, -0.5, -1, 0.9, 0.6)),
  weighted = mixed(normal, c(0.8, -0.5, -1, 0.9, 0.6), weights = panel$w[seq(1, nrow(panel), 24)]),
  log_normal = mixed(function(p, z) rbind(p[1], p[2], -exp(p[3] + p[4] * z)), c(0.8, -0.5, 0, 0.5), 1),
  correlated = mixed(function(p, z) {
    root <- matrix(0, 3, 3); root[lower.tri(root, TRUE)] <- p[4:9]
    p[1:3] + root %*% z
  }, c(0.8, -0.5, -1, 1.2, 0.6, 0.1, 1, 0.1, 0.6)),
  wtp_space = mixed(function(p, z) {
    drawn <- normal(p, z)
    t(t(rbind(drawn[1:2, ], -1)) * exp(drawn[3, ]))
  }, c(0.8, -0.5, 0, 0.9, 0.5))
)

# Posterior means and deviations of the population's means and deviations, with Monte Carlo errors.
hierarchical <- function(long, x, size, iterations, z = NULL) {
  own <- lapply(split(seq_len(nrow(long)), long$respondent), function(rows)
    list(y = long$alternative[rows][long$chosen[rows] == 1], X = x[rows, ]))
  invisible(capture.output(fit <- rhierMnlRwMixture(
    Data = list(p = size, lgtdata = own, Z = z), Prior = list(ncomp = 1),
    Mcmc = list(R = iterations, keep = 100, nprint = 0))))
  kept <- -(1:200)
  draws <- t(sapply(fit$nmix$compdraw[kept], function(draw)
    c(draw[[1]]$mu, sqrt(colSums(solve(draw[[1]]$rooti)^2)))))
  if (!is.null(z)) draws <- cbind(draws, fit$Deltadraw[kept, ])
  list(estimate = colMeans(draws), std_error = apply(draws, 2, sd),
       monte_carlo_error = apply(draws, 2, mcse_mean),
       own_price = rowMeans(fit$betadraw[, ncol(x), kept]))
}
answers$bayes <- hierarchical(panel, design, 3, 400000)
age <- panel$age[seq(1, nrow(panel), 24)]
answers$bayes_by_age <- hierarchical(panel, design, 3, 400000, cbind(age - mean(age)))
camera <- read.csv(commandArgs(TRUE)[1])
answers$camera <- hierarchical(camera, as.matrix(camera[4:13]), 5, 400000)
answers$camera$own_price <- NULL
write_json(answers, "individual.json", digits = 5, auto_unbox = TRUE, pretty = TRUE)
