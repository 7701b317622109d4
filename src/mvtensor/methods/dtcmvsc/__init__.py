"""DTCMVSC: dual-tensor constrained multi-view subspace clustering. `admm` is the paper."""
