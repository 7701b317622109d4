# Writes the R files of the tests from made-up values: Rscript make.R
# SeuratObject 5 writes seurat5.rds, and an older version writes all the others.
suppressMessages({library(Matrix); library(SeuratObject)})
save_small <- function(object, name) saveRDS(object, paste0(name, ".rds"), compress = "xz")

cells <- paste0("c", 1:8)
rna <- matrix(1:40 %% 7, 5, dimnames = list(c("TP53", "MYC", "EGFR", "KIT", "ALK"), cells))
adt <- matrix(1:24, 3, dimnames = list(c("CD3", "CD4", "CD8"), cells))
dose <- factor(rep(c("low", "high", "mid", "low"), 2), c("low", "mid", "high"))
about <- data.frame(dose, age = 41:48, row.names = cells)
sparse <- function(x) as(x, "CsparseMatrix")

seurat <- CreateSeuratObject(sparse(rna), meta.data = about)
seurat[["ADT"]] <- CreateAssayObject(adt)
seurat[["integrated"]] <- CreateAssayObject(data = rna / 2)
scores <- matrix(1:16 / 4, 8, dimnames = list(cells, c("PC_1", "PC_2")))
seurat[["pca"]] <- CreateDimReducObject(scores, key = "PC_", assay = "RNA")
if (packageVersion("SeuratObject") >= "5") {
  LayerData(seurat, "data") <- sparse(rna / 4)
  seurat[["RNA"]] <- split(seurat[["RNA"]], seurat$dose)
  save_small(seurat, "seurat5")
  quit()
}
save_small(SetAssayData(seurat, "data", sparse(rna / 4)), "seurat4")

suppressMessages({library(SingleCellExperiment); library(MultiAssayExperiment)})
single <- SingleCellExperiment(list(data = rna / 4, counts = sparse(rna)), colData = about)
altExp(single, "ADT") <- SummarizedExperiment(list(counts = adt))
reducedDim(single, "pca") <- scores
save_small(single, "single_cell")

genes <- GRanges("chr1", IRanges(1:5, width = 9, names = rownames(rna)))
ranged <- SummarizedExperiment(list(unname(rna)), rowRanges = genes, colData = about)
save_small(ranged, "ranged")

runs <- ExpressionSet(`colnames<-`(adt[, 8:1], paste0("run", 1:8)))
map <- DataFrame(
  assay = factor(rep(c("RNA", "ADT"), each = 8)),
  primary = c(cells, rev(cells)),
  colname = c(cells, colnames(runs))
)
save_small(MultiAssayExperiment(list(RNA = ranged, ADT = runs), about, map), "multi_assay")
map$primary[9] <- "c7"
save_small(MultiAssayExperiment(list(RNA = rna, ADT = runs), about, map), "replicates")

frame <- data.frame(id = bit64::as.integer64("9007199254740993") + 0:7, a = 1:8 / 2, a = 8:1,
                    dose, site = c("x", "y"), site = c("u", "u", "v", "v"), check.names = FALSE)
frame$reads <- bit64::as.integer64(c(NA, 2:8))
frame$y <- survival::Surv(1:8 * 10, rep(0:1, 4))
frame$adt <- t(adt)
frame$seen <- as.Date("2020-01-31") + 0:7
frame$notes <- as.list(1:8)
save_small(frame, "frame")

others <- list(as.raw(1:3), c(A = "red", B = "red", C = "blue"), c(alpha = 0.1), .BaseNamespaceEnv)
others$compiled <- compiler::cmpfun(eval(bquote(function(x) .(function(y) y)(x))))
save(ranged, others, file = "workspace.RData", compress = "xz")

pain <- ordered(rep(c("dull", "sharp", "burning", "dull"), 2), c("dull", "sharp", "burning"))
save_small(data.frame(pain, dose, row.names = cells), "answers")

flags <- sparse(rna > 2)
pattern <- as(flags, "nMatrix")
flags[1, 1] <- NA
kernel <- forceSymmetric(sparse(crossprod(rna)))
save_small(list(flags = flags, pattern, kernel = kernel, subtype = rev(setNames(dose, cells))), "list")

# edgeR's and phyloseq's objects, from their classes' definitions alone.
setClass("DGEList", representation("list"))
save_small(new("DGEList", list(counts = rna, samples = cbind(about, lib.size = colSums(rna)))), "edger")
setClass("otu_table", representation(taxa_are_rows = "logical"), contains = "matrix")
setClass("phyloseq", representation(otu_table = "otu_table", sam_data = "data.frame"))
taxa <- new("otu_table", t(rna), taxa_are_rows = FALSE)
save_small(new("phyloseq", otu_table = taxa, sam_data = about), "phyloseq")
save_small(list(rna = t(rna), genotypes = matrix(as.raw(1:16), 8)), "bytes")
