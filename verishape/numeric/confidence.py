"""Clopper and Pearson's exact bounds on a share, from `hits` among `rows`. Each is wrong with probability `risk`."""


def share_at_least(hits: int, rows: int, risk: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(hits, rows - hits + 1, risk)) if hits else 0.0


def share_at_most(hits: int, rows: int, risk: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(hits + 1, rows - hits, 1 - risk)) if hits < rows else 1.0
