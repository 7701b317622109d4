"""SLR-MVTC in the paper's own symbols, with samples in rows. Tensors are n × c × V."""

import numpy as np

from reference.operators import exact_svd, polar, soft, soft_rows, svt


def start(X, c, svd=exact_svd):
    """Each view's top right singular vectors, largest entries positive, padded with zeros."""
    bases = []
    for x in X:
        vectors = svd(x, min(c, x.shape[1]))[2].T
        vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(vectors.T))])
        bases.append(np.pad(vectors, [(0, 0), (0, c - vectors.shape[1])]))
    return bases


def fourier_step(H, n_kept, threshold):
    n = len(H)
    spectrum = np.fft.fft(H, axis=0)
    kept = np.zeros_like(spectrum)
    for frequency in range(n_kept):
        kept[frequency] = svt(spectrum[frequency], threshold)
        kept[-frequency % n] = kept[frequency].conj()
    return np.fft.ifft(kept, axis=0).real


def graph_step(H, vectors, threshold):
    basis = np.sqrt(len(H)) * vectors
    spectrum = [svt(matrix, threshold) for matrix in np.tensordot(basis.T, H, 1)]
    return np.tensordot(basis, spectrum, 1) / len(H)


def slrmvtc(X, P0, n_iter, L=22, gamma=1e-5, lam=1e-4, noise="l1", graph_vectors=None, has=None):
    """The mean of the U_v after `n_iter` iterations, and each iteration's two residuals.

    With `has`, view v's constraint covers only the rows that ``has[v]`` marks.
    """
    V, n = len(X), len(X[0])
    P = list(P0)
    U = np.stack([X[v] @ P[v] for v in range(V)], axis=2)
    has = np.ones((V, n), bool) if has is None else has
    X = [x[rows] for x, rows in zip(X, has, strict=True)]
    E, Q = [np.zeros_like(x) for x in X], [np.zeros_like(x) for x in X]
    Y, F = np.zeros_like(U), np.zeros_like(U)
    mu1, mu2, residuals = 5e-4, 1e-3, []
    L = None if L is None else min(L, n / 2)
    shrink = {"l1": soft, "l21": soft_rows}[noise]
    for _ in range(n_iter):
        data_residual = 0
        for v in range(V):
            T = Q[v] + mu1 * (X[v] - E[v])
            P[v] = polar(T.T @ U[has[v], :, v], P[v])
            U[..., v] = Y[..., v] - F[..., v] / mu2
            U[has[v], :, v] = (T @ P[v] + mu2 * U[has[v], :, v]) / (mu1 + mu2)
            unexplained = X[v] - U[has[v], :, v] @ P[v].T
            E[v] = shrink(unexplained + Q[v] / mu1, lam / mu1)
            gap = unexplained - E[v]
            Q[v] = Q[v] + mu1 * gap
            data_residual = max(data_residual, np.abs(gap).max())
        if graph_vectors is None:
            Y = fourier_step(U + F / mu2, n // 2 + 1 if L is None else int(L), gamma / mu2)
        else:
            Y = graph_step(U + F / mu2, graph_vectors, gamma / mu2)
        F = F + mu2 * (U - Y)
        residuals.append((data_residual, np.abs(U - Y).max()))
        mu1, mu2 = min(1.5 * mu1, 1e10), min(1.5 * mu2, 1e10)
        L = None if L is None else min(1.5 * L, n / 2)
    return U.mean(axis=2), np.array(residuals)
