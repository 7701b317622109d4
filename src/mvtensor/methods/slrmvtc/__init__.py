"""SLR-MVTC: smooth low-rank multi-view tensor clustering. `admm` is the paper."""
