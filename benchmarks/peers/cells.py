"""One fit of the default beside scanpy's pipeline with Harmony, on simulated CITE-seq counts.

    benchmarks/.peers/bin/python benchmarks/peers/cells.py [N_CELLS ...]

The pipeline's graph is built on the joined components of both views, which is quicker than
weighted nearest neighbours. Its neighbours are exact up to 8,000 cells and approximate beyond.
Both sides compile their code before the clock starts.
"""

import sys
import time
import warnings
from pathlib import Path

import anndata
import harmonypy
import numpy as np
import scanpy
from scipy import sparse

sys.path.insert(0, str(Path(__file__).parents[1]))

from default_sets import fit, percent
from default_speed import simulated_cells
from measure import timed

MOST_EXACT = 8000


def pipeline(views, batches, search):
    genes = anndata.AnnData(sparse.csr_matrix(views[0], copy=True))
    scanpy.pp.normalize_total(genes)
    scanpy.pp.log1p(genes)
    scanpy.pp.highly_variable_genes(genes, n_top_genes=2000, subset=True)
    scanpy.pp.scale(genes, max_value=10)
    scanpy.pp.pca(genes, 30)
    antibodies = np.log1p(views[1])
    antibodies -= antibodies.mean(axis=1, keepdims=True)
    parts = [genes.obsm["X_pca"], antibodies - antibodies.mean(axis=0)]
    joined = np.hstack([part / np.linalg.norm(part) for part in parts])
    genes.obs["batch"] = batches.astype(str)
    corrected = harmonypy.run_harmony(joined, genes.obs, "batch", verbose=False).Z_corr
    genes.obsm["X_harmony"] = np.asarray(corrected, np.float32)
    scanpy.pp.neighbors(genes, use_rep="X_harmony", transformer=search)
    scanpy.tl.leiden(genes, flavor="igraph", n_iterations=2)
    return genes.obs["leiden"].cat.codes.to_numpy()


def default(views, batches, search):
    return fit(views, "auto", 0, batches).labels_


def main(sizes):
    warnings.simplefilter("ignore")
    few, _, their_batches = simulated_cells(600, 3000)
    for n_cells in sizes:
        views, types, batches = simulated_cells(n_cells)
        search, times = "sklearn" if n_cells <= MOST_EXACT else "pynndescent", []
        for method in (default, pipeline):
            method(few, their_batches, search)
            start = time.process_time()
            seconds, labels = timed(method, views, batches, search)
            times.append((seconds, time.process_time() - start))
            print(
                f"{n_cells:,} cells, {method.__name__}: {seconds:.1f} s, {times[-1][1]:.1f} s of "
                f"CPU, ARI {percent(types, labels, 'ari'):.1f}"
            )
        by_clock, by_cpu = np.divide(*times[::-1])
        print(f"  {by_clock:.1f} times as fast, and {by_cpu:.1f} by CPU time", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [8000, 100_000])
