# Writes zph_tall.json: the proportional-hazards test of the plain Cox model.
library(survival)
tall <- read.csv("tall.csv")
terms <- c("z", paste0("x", 1:6), "strata(stratum)")
fits <- sapply(c("time", "time_tied"), function(time) {
  formula <- reformulate(terms, sprintf("Surv(%s, status)", time))
  fit <- coxph(formula, tall, control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  sprintf('{"time": "%s", "chi2": %.15g}', time, cox.zph(fit)$table["GLOBAL", "chisq"])
})
writeLines(sprintf(
  '{"peer": "survival %s", "call": "cox.zph(coxph(~ z + X + strata(stratum)))", "input": "tall.csv", "fits": [%s]}',
  packageVersion("survival"), paste(fits, collapse = ", ")
), "zph_tall.json")
