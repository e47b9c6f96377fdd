# Simulates a survey, and records R's answers in drivers.json.
# Run it from this folder. It needs MASS, rpart, ordinal, psych, clubSandwich, survey and jsonlite.
suppressMessages({ library(MASS); library(rpart); library(ordinal); library(jsonlite) })
set.seed(6)
n <- 240
d <- data.frame(id = 1:n, sex = sample(c("f", "m"), n, TRUE, c(0.6, 0.4)),
                region = sample(c("east", "north", "west"), n, TRUE, c(0.5, 0.2, 0.3)),
                age = sample(20:69, n, TRUE), taste = round(rnorm(n), 2), noise = round(rnorm(n), 2))
d$look <- round(0.6 * d$taste + rnorm(n, sd = 0.8), 2)
felt <- with(d, taste + look / 2 + (region == "west") + 0.8 * (sex == "m" & region == "north"))
d$spend <- round(10 + felt + rnorm(n), 2)
d$buy <- ifelse(felt + rlogis(n) > 1, "yes", "no")
d$stars <- as.integer(cut(felt + rlogis(n), c(-Inf, -1.5, 0, 1.5, Inf)))
d$w <- round(runif(n, 0.4, 2), 2)
type <- rbinom(n, 1, 0.4)
for (j in 1:5) d[[paste0("q", j)]] <- pmin(pmax(round(2.3 + 1.6 * type + rnorm(n, sd = 0.5 + j / 8)), 1), 5)
write.csv(d, "simulated_people.csv", row.names = FALSE, quote = FALSE)

plain <- function(x) unname(unclass(as.matrix(x))[, , drop = TRUE])
full <- lm(spend ~ sex + region + age + taste + noise + look, d)
r2 <- function(terms) summary(lm(reformulate(c("1", terms), "spend"), d))$r.squared
terms <- attr(terms(full), "term.labels")
lmg <- sapply(terms, function(own) mean(sapply(0:5, function(size)
  mean(combn(setdiff(terms, own), size, function(rest) r2(c(rest, own)) - r2(rest))))))
weighted <- lm(spend ~ taste + look, d, weights = w)
cr2 <- function(fit, cluster) plain(as.data.frame(clubSandwich::coef_test(fit, "CR2", cluster = cluster))[c("beta", "SE", "df_Satt")])
households <- (d$id - 1) %/% 8
effects <- lm(spend ~ sex * region, d, contrasts = list(sex = contr.sum, region = contr.sum))
counts <- table(d$stars, d$region)
sparse <- table(d$stars[1:30], d$region[1:30])
logistic <- glm(buy == "yes" ~ region + taste, binomial, d)
ordered <- clm(factor(stars) ~ region + taste, data = d)
multi <- manova(cbind(spend, taste, look) ~ region, d)
groups <- lda(region ~ spend + taste + look, d)
items <- d[paste0("q", 1:5)]
reliability <- psych::alpha(items)
common <- factanal(items, 1)
loading <- sum(common$loadings * sapply(items, sd))
em <- function() {  # two latent classes, by the plain EM algorithm
  own <- prop.table(matrix(runif(2 * n), n), 1)
  for (step in 1:2000) {
    joint <- sapply(1:2, function(k) mean(own[, k]) *
      Reduce(`*`, lapply(items, function(q) ave(own[, k], q, FUN = sum) / sum(own[, k]))))
    own <- prop.table(joint, 1)
  }
  list(llik = sum(log(rowSums(joint))), P = colMeans(own))
}
runs <- replicate(3, em(), simplify = FALSE)
classes <- runs[[which.max(sapply(runs, `[[`, "llik"))]]
grown <- function(formula, ...) rpart(formula, d, ..., control = rpart.control(maxdepth = 3, minsplit = 2, minbucket = 10, cp = -1))
rows <- d[1:25, c("taste", "noise", "look")]
margins <- outer(c(0.5, 0.5), c(0.3, 0.3, 0.4)) * n
cells <- table(d$sex, d$region)

write_json(list(
  chi_square = unname(chisq.test(counts)$statistic), residuals = plain(chisq.test(counts)$stdres),
  fisher = fisher.test(sparse)$p.value, large_fisher = fisher.test(table(d$q1[1:70], d$q5[1:70]), workspace = 2e8)$p.value,
  raked = plain(loglin(margins, list(1, 2), start = cells, fit = TRUE, eps = 1e-10, iter = 200, print = FALSE)$fit),
  pearson = unlist(cor.test(d$spend, d$age)[c("estimate", "p.value")], use.names = FALSE),
  spearman = cor(d$spend, d$stars, method = "spearman"),
  ratio = c(r2("region"), anova(lm(spend ~ region, d))$`Pr(>F)`[1]),
  coefficients = plain(summary(full)$coefficients), aic = AIC(full), lmg = unname(lmg),
  vif = unname(diag(solve(cor(model.matrix(full)[, -1])))), stepwise = attr(terms(step(full, direction = "both", trace = 0)), "term.labels"),
  prediction = plain(predict(full, d[1:3, ], interval = "prediction")),
  weighted = cr2(weighted, d$id), clustered = cr2(lm(spend ~ taste + look, d), households),
  rao_scott = survey::svychisq(~buy + region, survey::svydesign(~1, weights = ~w, data = d))$p.value[[1]],
  score_test = anova(glm(buy == "yes" ~ 1, binomial, d), glm(buy == "yes" ~ sex + age + noise, binomial, d), test = "Rao")$`Pr(>Chi)`[2],
  mean_test = anova(lm(stars ~ region, d))$`Pr(>F)`[1],
  type_1 = anova(effects)$`F value`[1:3], type_3 = drop1(effects, . ~ ., test = "F")$`F value`[-1],
  type_2 = drop1(lm(spend ~ sex + region, d))$`Sum of Sq`[-1], tukey = plain(TukeyHSD(aov(spend ~ region, d))$region),
  manova = t(sapply(c("Pillai", "Wilks", "Hotelling-Lawley", "Roy"), function(test) unname(summary(multi, test = test)$stats[1, -1]), USE.NAMES = FALSE)),
  logistic = plain(summary(logistic)$coefficients[, 1:2]), ordinal = plain(summary(ordered)$coefficients[, 1:2]),
  lda = list(scaling = plain(groups$scaling), posterior = plain(predict(groups)$posterior[1:3, ]),
             confusion = plain(table(d$region, lda(region ~ spend + taste + look, d, CV = TRUE)$class)),
             nearest = unname(apply(sapply(split(d[c("spend", "taste", "look")], d$region), function(own)
               mahalanobis(d[c("spend", "taste", "look")], colMeans(own), cov(own))), 1, which.min))),
  alpha = reliability$total$raw_alpha, item_total = reliability$item.stats$r.drop, alpha_without = reliability$alpha.drop$raw_alpha,
  omega = loading^2 / (loading^2 + sum(common$uniquenesses * sapply(items, var))),
  classes = list(log_likelihood = classes$llik, bic = -2 * classes$llik + 41 * log(n), shares = sort(classes$P, TRUE)),
  tree = sort(unique(predict(grown(spend ~ sex + region + age + taste + look)))),
  class_tree = sort(unique(predict(grown(buy ~ sex + region + age + taste + look, method = "class"))[, "yes"])),
  heights = lapply(c(ward = "ward.D2", single = "single", complete = "complete", average = "average"), function(own) hclust(dist(rows), own)$height),
  manhattan = hclust(dist(rows, "manhattan"), "average")$height,
  kmeans = with(kmeans(d[c("taste", "noise", "look")], 3, nstart = 200), betweenss / totss)
), "drivers.json", digits = 8, auto_unbox = TRUE)
