# Simulates ratings of six products, and records R's answers in maps.json.
# Run it from this folder. It needs psych, GPArotation, MASS, vegan and jsonlite.
suppressMessages({ library(psych); library(GPArotation); library(MASS); library(vegan); library(jsonlite) })
set.seed(5)
long <- expand.grid(product = LETTERS[1:6], respondent = 1:50)[2:1]
image <- matrix(rnorm(18), 6)[long$product, ] * 0.7 + matrix(rnorm(150), 50)[long$respondent, ] / 2 +
  matrix(rnorm(900), 300) %*% chol(0.4 * diag(3) + 0.2)
pattern <- kronecker(diag(3), c(0.9, 0.7, -0.6)) + rnorm(27, sd = 0.12)
items <- round(4 + image %*% t(pattern) + rnorm(2700, sd = 0.6), 1)
colnames(items) <- paste0("q", 1:9)
long <- cbind(long, items, overall = round(4 + image %*% c(0.8, -0.3, 0) + rnorm(300, sd = 0.7), 1))
write.csv(long, "simulated_images.csv", row.names = FALSE, quote = FALSE)

plain <- function(x) unname(unclass(as.matrix(x))[, , drop = FALSE])
components <- prcomp(items, scale. = TRUE)
loadings <- components$rotation[, 1:3] %*% diag(components$sdev[1:3])
ml <- factanal(items, 3, rotation = "none", scores = "regression", control = list(opt = list(factr = 10)))
turned <- varimax(ml$loadings, eps = 1e-14)$loadings
oblique <- oblimin(ml$loadings, eps = 1e-8, maxit = 1e4)
scores <- components$x[, 1:3]
vector <- lm(long$overall ~ scores)
x <- model.matrix(vector)
bread <- solve(crossprod(x))
clustered <- bread %*% crossprod(rowsum(x * resid(vector), long$respondent)) %*% bread * 50 / 49

distances <- dist(scale(items[1:20, ]))
kruskal <- monoMDS(distances, cmdscale(distances), smin = 1e-9, sfgrmin = 1e-10, sratmax = 1 - 1e-10, maxit = 5000)
counts <- table(long$product, cut(long$overall, c(-Inf, 3, 4, 5, Inf)))
simple <- corresp(plain(counts), nf = 2)
bands <- data.frame(lapply(data.frame(items[, c(1, 2, 4, 7)]), cut, c(-Inf, 3.5, 4.5, Inf)))

write_json(list(
  eigenvalues = components$sdev^2, loadings = plain(loadings), scores = plain(scores[1:5, ]),
  component_varimax = plain(varimax(loadings, eps = 1e-14)$loadings),
  ml = list(none = plain(ml$loadings), varimax = plain(turned), promax = plain(promax(turned)$loadings),
            oblimin = plain(oblique$loadings), phi = plain(oblique$Phi), scores = plain(ml$scores[1:5, ]),
            uniquenesses = unname(ml$uniquenesses), chi_square = unname(ml$STATISTIC)),
  minres = unname(fa(items, 3, fm = "minres", rotate = "none")$communality),
  pa = unname(fa(items, 3, fm = "pa", rotate = "none", min.err = 1e-9, max.iter = 1e4)$communality),
  kmo = KMO(items)$MSA, bartlett = cortest.bartlett(cor(items), 300)$chisq,
  positions = plain(rowsum(scores, long$product) / 50),
  vector = list(estimate = unname(coef(vector)[-1]), std_error = unname(sqrt(diag(clustered))[-1]),
                r_squared = summary(vector)$r.squared),
  classical = plain(cmdscale(distances)), stress = kruskal$stress,
  correspondence = list(counts = plain(counts), correlations = simple$cor,
                        rows = plain(simple$rscore %*% diag(simple$cor)),
                        columns = plain(simple$cscore %*% diag(simple$cor))),
  multiple = mca(bands, nf = 3)$d^2
), "maps.json", digits = 8, auto_unbox = TRUE)
