"""Our extensions of DTCMVSC, as docs/extensions.md describes them."""

import numpy as np
from sklearn.preprocessing import normalize

from reference.dtcmvsc import start, tensor_norm, tensor_svt
from reference.operators import polar


def with_missing_views(X, has, m, k, n_iter, lambda1=1.0, lambda2=0.1, lambda3=1.0):
    """The consensus and each iteration's objective, for up to 19 iterations.

    `X[v]` and `W[v]` hold only the rows that ``has[v]`` marks.
    """
    V, n = has.shape
    share, views = has.mean(axis=1), range(V)

    def stacked(parts, filler):
        tensor = np.array(filler)
        for v in views:
            tensor[has[v], :, v] = parts[v]
        return tensor

    def nearest(v, M, previous=None):
        return np.sqrt(share[v]) * polar(M, previous)

    def basis(v):
        return np.linalg.lstsq(W[v] @ S[..., v], X[v])[0]

    W0 = start([np.eye(n)[:, has[v]] @ X[v] for v in views], m)
    W, S = [nearest(v, W0[has[v]]) for v in views], np.stack([np.eye(m, k)] * V, axis=2)
    for _ in range(3):
        for v in views:
            H = basis(v)
            M = X[v] @ H.T @ S[..., v].T
            W[v] = nearest(v, M + 1e-3 * np.linalg.norm(M, 2) * W[v], W[v])
            N = W[v].T @ X[v] @ H.T
            S[..., v] = polar(N + 1e-3 * np.linalg.norm(N, 2) * S[..., v], S[..., v])

    zeros, beta, objectives = np.zeros((n, m, V)), np.ones(V), []
    W_star = stacked(W, zeros) @ beta / (beta @ has)[:, None]
    J, K, Y_W, Y_S = stacked(W, zeros + W_star[..., None]), S.copy(), zeros, np.zeros_like(S)
    for t in range(1, n_iter + 1):
        H = [basis(v) for v in views]
        for v in views:
            pull = lambda3 * beta[v] / 2 * W_star + (J[..., v] - Y_W[..., v]) / 2
            W[v] = nearest(v, beta[v] * X[v] @ H[v].T @ S[..., v].T + pull[has[v]], W[v])
            N = beta[v] * W[v].T @ X[v] @ H[v].T + (K[..., v] - Y_S[..., v]) / 2
            S[..., v] = polar(N, S[..., v])
        W_star = stacked(W, zeros) @ beta / (beta @ has)[:, None]
        completed = stacked(W, J)
        J, K = tensor_svt(completed + Y_W, lambda1), tensor_svt(S + Y_S, lambda2)
        Y_W, Y_S = Y_W + stacked(W, J) - J, Y_S + S - K
        e = np.array([np.sum((X[v] - W[v] @ S[..., v] @ basis(v)) ** 2) for v in views])
        gaps = np.array([np.sum((W[v] - W_star[has[v]]) ** 2) for v in views])
        norms = lambda1 * tensor_norm(completed) + lambda2 * tensor_norm(S)
        objectives.append(beta @ (e + lambda3 / 2 * gaps) + norms)
        if t % 10 == 0:
            weights = np.exp(-e / e.max()) + 1e-6
            beta = V * weights / weights.sum()
    return W_star, objectives


def graph_with_gaps(X, has, W_star, n_neighbors):
    """For narrow views with zeros in their absent rows, and enough complete samples."""
    A = np.zeros((len(W_star), len(W_star)))
    for i, own in enumerate(has.T):
        peers, rows = np.ones(len(A), bool), W_star
        if (own == has.T).all(axis=1).sum() > n_neighbors:
            peers = has[own].all(axis=0)
            R = np.hstack([X[v] / np.linalg.norm(X[v]) for v in np.flatnonzero(own)])
            ridge = 0.1 * np.sum(R[peers] ** 2) / R.shape[1] * np.eye(R.shape[1])
            rows = R @ np.linalg.solve(R[peers].T @ R[peers] + ridge, R[peers].T @ W_star[peers])
        rows = normalize(rows)
        weights = peers / (1 + np.sum((rows - rows[i]) ** 2, axis=1))
        weights[i] = 0
        A[i] = weights * (weights >= np.sort(weights)[-n_neighbors])
    return np.maximum(A, A.T)


def kernel_features(x, width):
    """For a view of at most 50 columns, whose samples are all landmarks."""
    x = x @ np.linalg.svd(x, full_matrices=False)[2].T
    x = x - x.mean(axis=0)
    s = [*np.sort(x.std(axis=0))[::-1], 0, 0, 0, 0]
    if gaps := [j for j in (1, 2, 3) if s[j] >= 3 * s[j + 1]]:
        x = x / np.maximum(x.std(axis=0), s[gaps[0]])
    else:
        x = x / np.sqrt(x.std(axis=0))
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    distances = np.sum((x[:, None] - x) ** 2, axis=2)
    P = np.exp(-distances / (2 * np.median(np.sort(distances)[:, 3])))
    P /= P.sum(axis=1, keepdims=True)
    u, s, _ = np.linalg.svd((P - P.mean(axis=0)) / np.sqrt(P.sum(axis=0)))
    return 0.3 * (u * s)[:, :width] / s[0]


def with_known_classes(X, W_star, clusters, known, c, n_neighbors):
    """The labels and the widened consensus, for narrow views. `clusters` are already matched."""
    is_known = known >= 0
    R = np.hstack([x / np.linalg.norm(x) for x in X]) * np.sqrt(len(known) / len(X))
    Y, R0 = np.eye(known.max() + 1)[known[is_known]], R[is_known]
    scores = R @ np.linalg.solve(R0.T @ R0 + 0.3 * np.eye(R.shape[1]), R0.T @ (Y - Y.mean(axis=0)))
    wide = np.hstack([W_star, 0.7 * scores * np.linalg.norm(W_star) / np.linalg.norm(scores)])
    rows = wide / np.linalg.norm(wide, axis=1, keepdims=True)
    A = 1 / (1 + np.sum((rows[:, None] - rows) ** 2, axis=2))
    np.fill_diagonal(A, 0)
    A[np.sort(A, axis=1)[:, [-n_neighbors]] > A] = 0
    A = np.maximum(A, A.T)
    L = np.eye(len(A)) - A / np.sqrt(np.outer(A.sum(axis=1), A.sum(axis=1)))
    counts, seeds = Y.sum(axis=0), np.zeros((len(A), c))
    for j in range(c):
        own = known == j
        pull = np.sqrt(1 + (own.sum() or np.median(counts)))
        seeds[:, j] = pull * (own + (clusters == j) / np.sum(clusters == j)) / (1 + own.sum())
    F = np.linalg.solve(0.9 * L + 0.1 * np.eye(len(A)), 0.1 * seeds)
    return np.where(is_known, known, F.argmax(axis=1)), wide
