# Write the data of the R packages pls and plsgenomics as CSV files for convert.py.
# Usage: Rscript export.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]

write_table <- function(name, values, columns = colnames(values)) {
  # 17 significant digits identify a double exactly.
  text <- matrix(sprintf("%.17g", as.double(values)), nrow(values))
  dimnames(text) <- list(rownames(values), trimws(columns))
  write.csv(text, file.path(folder, paste0(name, ".csv")))
}

write_classes <- function(name, study, genes) {
  write_table(name, cbind(study$Y, study$X), c("class", genes))
}

data(gasoline, oliveoil, package = "pls")
write_table("gasoline", cbind(octane = gasoline$octane, unclass(gasoline$NIR)))
write_table("oliveoil", cbind(unclass(oliveoil$sensory), unclass(oliveoil$chemical)))

data(Colon, leukemia, SRBCT, Ecoli, package = "plsgenomics")
write_classes("colon", Colon, Colon$gene.names)
write_classes("leukemia", leukemia, leukemia$gene.names[, 3])
write_classes("srbct", SRBCT, paste0("image_", SRBCT$gene.names$Image.Id.))
write_table("ecoli_connectivity", Ecoli$CONNECdata)
write_table("ecoli_expression", Ecoli$GEdata)
