"""The comparison methods whose fast forms differ most from their papers. Samples are columns."""

import numpy as np
from scipy.linalg import solve_sylvester

from reference.operators import polar, soft_rows, svt


def colshrink(M, threshold):
    return soft_rows(M.T, threshold).T


def slice_shrinkage(matrices, rule):
    """Matrices of shape r × N: an FFT along N, and the rule on each r × V slice."""
    spectrum = np.fft.fft(np.stack(matrices, axis=1), axis=2)
    for f in range(spectrum.shape[2]):
        u, s, vh = np.linalg.svd(spectrum[..., f], full_matrices=False)
        spectrum[..., f] = (u * rule(s)) @ vh
    return list(np.fft.ifft(spectrum, axis=2).real.swapaxes(0, 1))


def enhanced_shrinkage(matrices, threshold):
    slices = np.fft.fft(np.stack(matrices, axis=1), axis=2).transpose(2, 0, 1)
    u, s, vh = np.linalg.svd(slices, full_matrices=False)
    core = np.fft.ifft(s.T).real
    values = np.fft.fft(svt(core, 1 / np.sqrt(max(core.shape)))).T
    rebuilt = [svt(matrix, threshold) for matrix in (u * values[:, None]) @ vh]
    return list(np.fft.ifft(rebuilt, axis=0).real.transpose(2, 1, 0))


def mvscge(X, k, lam, beta, n_iter):
    """For views of full column rank, whose Sylvester equations are regular."""
    K = [x.T @ x for x in X]
    L = [np.diag(kernel.sum(axis=1)) - kernel for kernel in K]
    Z = [solve_sylvester(K[v], lam * L[v], K[v]) for v in range(len(X))]
    for _ in range(n_iter):
        N = 0
        for z in Z:
            degrees = np.sum(z.T @ z, axis=1)
            N = N + np.eye(len(z)) - z.T @ z / np.sqrt(np.outer(degrees, degrees))
        F = np.linalg.eigh(N)[1][:, :k]
        F /= np.linalg.norm(F, axis=1, keepdims=True)
        P = np.sum((F[:, None] - F) ** 2, axis=2)
        Z = [solve_sylvester(K[v], lam * L[v] + beta * P, K[v]) for v in range(len(X))]
    return Z


def csmsc(X, lambda_C, lambda_D, n_iter):
    V, n, mu = len(X), X[0].shape[1], 1e-6
    C, Gamma, identity, D = np.zeros((n, n)), np.zeros((n, n)), np.eye(n), [None] * V
    E, W, Y, Theta = ([np.zeros_like(x) for x in X] for _ in range(4))
    for _ in range(n_iter):
        for v, x in enumerate(X):
            system = mu * x.T @ x + 2 * lambda_D * identity
            D[v] = np.linalg.solve(system, x.T @ (mu * (x - x @ C - E[v]) + Y[v]))
            E[v] = (x - x @ (C + D[v]) + W[v] + (Y[v] - Theta[v]) / mu) / 2
            W[v] = colshrink(E[v] + Theta[v] / mu, 1 / mu)
        K = svt(C + Gamma / mu, lambda_C / mu)
        right = sum(x.T @ (x - x @ D[v] - E[v] + Y[v] / mu) for v, x in enumerate(X))
        C = np.linalg.solve(identity + sum(x.T @ x for x in X), K - Gamma / mu + right)
        for v, x in enumerate(X):
            Y[v] += mu * (x - x @ (C + D[v]) - E[v])
            Theta[v] += mu * (E[v] - W[v])
        Gamma += mu * (C - K)
        mu = min(1.1 * mu, 1e6)
    return C, D


def cfmvc_etr(X, k, alpha, gamma, delta, n_iter):
    V, n, mu = len(X), X[0].shape[1], 1e-4
    Z, J, W = ([np.zeros((k, n)) for _ in X] for _ in range(3))
    E, Y = ([np.zeros_like(x) for x in X] for _ in range(2))
    A = [np.zeros((len(x), k)) for x in X]

    def rule(sigma):
        x = sigma
        for _ in range(100):
            x, last = np.maximum(sigma - delta * np.exp(delta**2) / mu / (x + delta) ** 2, 0), x
            if np.sum((x - last) ** 2) < 1e-4:
                break
        return x

    for _ in range(n_iter):
        AR = [A[v].T @ (Y[v] + mu * (X[v] - E[v])) for v in range(V)]
        system = np.linalg.pinv(np.where(np.eye(V), mu, gamma))
        B = np.tensordot(system, [AR[v] - mu * Z[v] for v in range(V)], 1)
        Z = [polar(AR[v] + mu * J[v] - W[v] + mu * B[v]) for v in range(V)]
        misfit = [X[v] - A[v] @ (Z[v] + B[v]) for v in range(V)]
        stacked = colshrink(np.vstack([misfit[v] + Y[v] / mu for v in range(V)]), alpha / mu)
        E = np.split(stacked, np.cumsum([len(x) for x in X])[:-1])
        Y = [Y[v] + mu * (misfit[v] - E[v]) for v in range(V)]
        J = slice_shrinkage([Z[v] + W[v] / mu for v in range(V)], rule)
        W = [W[v] + mu * (Z[v] - J[v]) for v in range(V)]
        A = [polar((Y[v] + mu * (X[v] - E[v])) @ (Z[v] + B[v]).T) for v in range(V)]
        mu *= 2
    return Z, E
