# Simulates the small data sets beside this script, and records R's answers in answers.json.
# Run it from this folder. It needs survival, brglm2, numDeriv and jsonlite.
suppressMessages({
  library(survival); library(brglm2); library(numDeriv); library(jsonlite)
})
set.seed(20)
gumbel <- function(n) -log(-log(runif(n)))
table_of <- function(estimate, ...) data.frame(estimate = unname(estimate), ...)

# Two classes, tasks of two to four alternatives, weights, and an age that drives membership.
people <- data.frame(respondent = 1:120, age = round(runif(120, 20, 70)), w = round(runif(120, 0.3, 3), 2))
second <- runif(120) < plogis((people$age - 50) / 10)
survey <- do.call(rbind, lapply(1:120, function(id) do.call(rbind, lapply(1:6, function(task) {
  n <- sample(2:4, 1)
  rows <- data.frame(people[id, ], task, alternative = 1:n, brand = sample(c("a", "b", "c"), n, TRUE),
                     price = round(runif(n, 1, 4), 1), row.names = NULL)
  taste <- if (second[id]) c(a = 0, b = -1, c = 1.5, price = -0.3) else c(a = 0, b = 1, c = -0.5, price = -1.5)
  rows$rank <- rank(-(taste[rows$brand] + taste["price"] * rows$price + gumbel(n)))
  transform(rows, chosen = as.integer(rank == 1))
}))))
write.csv(survey, "simulated_survey.csv", row.names = FALSE, quote = FALSE)
survey$set <- survey$respondent * 10 + survey$task
survey$w <- survey$w / mean(people$w)

conditional <- function(terms, time = "2 - chosen", event = "chosen", weight = rep(1, nrow(survey))) {
  fit <- function(terms) {
    formula <- as.formula(sprintf("Surv(%s, %s) ~ %s + strata(set)", time, event, terms))
    coxph(formula, cbind(survey, weight), weights = weight, cluster = respondent, ties = "breslow", eps = 1e-12, toler.chol = 1e-13)
  }
  full <- fit(terms)
  # Breslow's weighted likelihood adds -w log w for each choice.
  offset <- sum((weight * log(weight))[survey$chosen == 1])
  list(
    log_likelihood = full$loglik[2] + offset,
    coefficients = table_of(coef(full), std_error = sqrt(diag(full$naive.var)),
                            clustered_std_error = sqrt(diag(full$var) * 120 / 119)),
    chi_square = 2 * (full$loglik[2] - c(fit("price")$loglik[2], fit("brand")$loglik[2]))
  )
}
answers <- list(
  plain = conditional("brand + price"),
  weighted = conditional("brand + price", weight = survey$w),
  interaction = conditional("brand * price"),
  by_age = conditional("brand + price + price:age"),
  full_ranking = conditional("brand + price", "rank", "rank > 0"),
  top_two = conditional("brand + price", "rank", "rank <= 2")
)

# A class survey in which brand c is never chosen. Firth's logit is a bias-reduced Poisson model.
small <- data.frame(respondent = rep(1:5, each = 12), task = rep(1:20, each = 3), alternative = 1:3,
                    brand = c("a", "b", "c"), price = round(runif(60, 1, 4), 1))
utility <- c(a = 0, b = 0.5, c = -50)[small$brand] - small$price + gumbel(60)
small$chosen <- as.integer(utility == ave(utility, small$task, FUN = max))
write.csv(small, "simulated_separation.csv", row.names = FALSE, quote = FALSE)
firth <- brglmFit(model.matrix(~ brand + price + factor(task), small), small$chosen, family = poisson(),
                  fixed_totals = small$task, control = list(type = "AS_mean", epsilon = 1e-10, maxit = 1000))
answers$firth <- table_of(coef(firth)[2:4])

# Two latent classes, from the plain likelihood: flexmix cannot take tasks of unequal size.
design <- model.matrix(~ brand + price, survey)[, -1]
classes <- function(covariates) {
  joint <- function(p) {
    second <- plogis(drop(covariates %*% p[-(1:6)]))
    cbind(1 - second, second) * sapply(list(p[1:3], p[4:6]), function(beta) {
      odds <- drop(exp(design %*% beta))
      exp(tapply(survey$chosen * log(odds / ave(odds, survey$set, FUN = sum)), survey$respondent, sum))
    })
  }
  log_likelihood <- function(p) sum(log(rowSums(joint(p))))
  p <- c(1, -0.5, -1.5, -1, 1.5, -0.3, rep(0, ncol(covariates)))
  p <- optim(p, log_likelihood, method = "BFGS", control = list(fnscale = -1))$par
  for (step in 1:3) p <- p - solve(hessian(log_likelihood, p), grad(log_likelihood, p))
  list(log_likelihood = log_likelihood(p), second_class = unname(prop.table(joint(p), 1)[, 2]),
       coefficients = table_of(p, std_error = sqrt(diag(solve(-hessian(log_likelihood, p))))))
}
answers$classes <- classes(matrix(1, 120))
answers$classes_by_age <- classes(cbind(1, people$age))
write_json(answers, "answers.json", digits = 10, auto_unbox = TRUE, dataframe = "columns", pretty = TRUE)
