"""docs/estimator.md in NumPy, as the oracle of the Go code. Numbers in brackets are that page's equations."""

import numpy as np
from scipy import linalg, ndimage, optimize, stats


def z(x):
    return (x - x.mean(0)) / x.std(0, ddof=1)


def cov(x, y):
    return np.cov(x, y)[0, 1]


def corr(x, y):
    return np.corrcoef(x, y)[0, 1]


def unit(x):
    return x / np.linalg.norm(x)


class Traits:
    """Two positively correlated traits, and their predictions in the same units."""

    def __init__(self, y, predicted):
        self.n, self.y, self.p = len(y), z(y).T, ((predicted - predicted.mean(0)) / y.std(0, ddof=1)).T
        self.m = cov(self.p[0], self.y[1]) + cov(self.y[0], self.p[1]) - cov(*self.p)  # (2)
        self.r2 = np.array([cov(p, y) for p, y in zip(self.p, self.y, strict=False)])

    def c(self, x):
        return np.array([corr(x, y) for y in self.y])

    def tilt(self, x, side):  # (3)
        c, limit = self.c(x), -np.log(self.m) / 2
        if c.prod() <= 0:
            return np.copysign(limit, abs(c[1 - side]) - abs(c[side]))
        return np.clip(np.log(c[1 - side] / c[side]) / 2, -limit, limit)

    def sensitivity(self, side, x, rivals):
        changes = [0] + [self.tilt(rival, side) - self.tilt(x, side) for rival in rivals]
        return np.array([min(changes), max(changes)])

    def spread(self, sensitivities):
        return np.ptp(sensitivities, axis=1).max() / -np.log(self.m)


def networks(a, b, t, crosswise):
    """Ẑ, the two sensitivities, and whether the assumption is accepted. crosswise has the traits with the other network's predictions."""
    crossed = crosswise.r2 / t.r2
    (a, to_a), (b, to_b) = np.linalg.qr(z(a)), np.linalg.qr(z(b))
    left, rho, right = np.linalg.svd(a.T @ b, full_matrices=False)
    variates = [z(a @ left), z(b @ right.T)]
    on_features = [np.linalg.solve(to, turn) * np.sqrt(t.n - 1) for to, turn in ((to_a, left), (to_b, right.T))]
    s = z(sum(variates))
    q, loads = np.maximum(1e-5, (1 - rho) / (1 + rho)), t.y @ s / (t.n - 1)
    u, v = loads
    h = np.maximum(0, 1 - 4 / (t.n * (u**2 + v**2)))

    def common(g):  # (4)
        root = g * np.sqrt(np.maximum(0, u * v))
        ratio = np.sqrt((root @ abs(v)) / (root @ abs(u)))
        x, y = ratio * u, v / ratio
        return h * x * y * (x + y) / (x**2 + y**2)

    def part(side, tau):  # (7)
        return s @ (h * loads[side] / (1 + (q / tau) ** 4))

    def own_part(side, tau):
        """The halves of one trait's shared part."""
        metric = np.eye(len(rho)) + 1e-4 * len(on_features[side]) * on_features[side].T @ on_features[side]
        squares, directions = linalg.eigh(np.diag(rho**2), metric)  # (9)
        damped = np.sqrt(np.maximum(0, squares))
        own = h * (t.y[side] @ variates[side]) / (t.n - 1)
        w = directions @ (np.linalg.solve(directions, own) / (1 + ((1 - damped) / (1 + damped) / tau) ** 4))  # (10)
        return [variates[side] @ w, variates[1 - side] @ w / 2]

    gains = [1 / (1 + q / tau) for tau in q[0] / 4 * 2 ** (np.arange(99) / 4) if tau <= 1]
    tried = [g * common(g) for g in gains]  # (5)
    explained = np.array([t.c(s @ w).prod() for w in tried])
    at = np.minimum(explained, 1.03 * t.m).argmax()  # (6)
    w = tried[at]
    noise = np.exp(np.average(np.log(q), weights=w**2))
    kappa = min(0.11, 15 * noise)
    uu, vv = (h * (q <= kappa)) @ (loads**2).T / t.r2
    gram = (h * (q <= 2 * kappa) * loads) @ loads.T
    halves = [own_part(side, kappa) for side in (0, 1)]
    psi = [z(sum(pair)) for pair in halves]
    linear = t.m > 2 / np.sqrt(t.n) or abs(loads).min(0).max() > 3.5 / np.sqrt(t.n)
    if (
        np.linalg.det(gram) > 10 * np.trace(gram) / t.n  # (8)
        and max(uu, vv) < 0.72
        and (crossed.min() > 0.3 or not linear)
        and crossed.max() < 0.78
        and 1 - corr(*psi) ** 2 > 0.47**2
    ):
        estimate, fits = z(np.c_[psi[0] + psi[1], psi[0] - psi[1]]), crossed.max() < 0.72
        rivals = [[sum(own_part(side, tau)) for tau in (2 * kappa, kappa / 2)] for side in (0, 1)]
    else:
        estimate, fits = z(s @ w)[:, None], explained[at] <= 1.25 * t.m + 2 / np.sqrt(t.n)
        halves, rivals = 2 * [[x @ (w / np.sqrt(1 + rho)) for x in variates]], 2 * [[part(0, 8 * noise), part(1, 8 * noise)]]
    sensitivities = [t.sensitivity(side, sum(halves[side]), [*halves[side], *rivals[side]]) for side in (0, 1)]
    return estimate, sensitivities, fits and min(corr(*pair) for pair in halves) >= 0.9 and t.spread(sensitivities) <= 0.35


def footprints(images, y, of_networks):
    """The same for images that are small enough to need no summing."""
    n, x = len(y), images.reshape(len(y), -1)
    left, values, axes = np.linalg.svd(x - x.mean(0), full_matrices=False)
    count = min(256, n // 8)
    scores, variances, axes = z(left[:, :count]), values[:count] ** 2 / (n - 1), axes[:count]
    f = z(y).T @ scores / (n - 1)
    t, ends = Traits(z(y), scores @ f.T), [unit(own) for own in f]
    basis = variances[:, None] ** 0.25 * axes
    basis /= np.sqrt(np.mean((ends @ basis) ** 2))

    def frame(d):  # (11)
        d = np.array([unit(d), *(unit(own - (own @ unit(d)) * unit(d)) for own in f)])
        squares = ((d @ basis) ** 2).reshape(3, *images.shape[1:])
        return d, ndimage.uniform_filter(squares, [1] + [3] * (images.ndim - 1), mode="constant").reshape(3, -1)

    def contrast(d):  # (12)
        d, e = frame(d)
        return np.log(0.1 + e).mean(1).sum() + 0.15 * np.log((d**2 / variances).sum(1)).sum() + 10 * (d[1] @ d[2]) ** 2

    def interior(d):
        return all((d @ end) ** 2 <= 0.87 for end in ends)

    minima = [unit(optimize.minimize(contrast, unit(ends[0] + a * ends[1]), method="BFGS", jac="3-point").x) for a in (1, 1 / 3, 3)]
    d = min(minima, key=lambda d: (not interior(d), contrast(d)))
    d *= np.sign(d @ f[0])

    span, triangle = np.linalg.qr(np.c_[ends[0], ends[1], d])
    span, cosine = span * np.sign(np.diag(triangle)), ends[0] @ ends[1]
    along = cosine ** (np.arange(1, 40) / 40)
    across = (cosine / along - cosine * along) / np.sqrt(1 - cosine**2)
    curve = np.c_[along, across, np.sqrt(np.maximum(0, 1 - along**2 - across**2))] @ span.T
    heights = np.array([contrast(point) for point in curve])
    sensitivities = [t.sensitivity(side, scores @ d, curve[heights <= heights.min() + 0.05] @ scores.T) for side in (0, 1)]

    e = frame(d)[1]
    e /= e.sum(1, keepdims=True)
    adjusted = 1 - (1 - t.r2) / (1 - len(variances) / n)
    linear = all(adjusted >= 0.9 * of_networks.r2 - 2 * (1 - of_networks.r2) / np.sqrt(of_networks.n))
    local = interior(d) and np.minimum(e[0], e[1:]).sum(1).max() <= 0.35
    fits = t.c(scores @ d).prod() >= t.m / 1.25 - 2 / np.sqrt(n)
    return (scores @ d)[:, None], sensitivities, linear and local and fits and t.m > 2 / np.sqrt(n) and t.spread(sensitivities) <= 0.35


def consensus(estimate, t, runs):
    """Each run has the three outputs of (13)."""
    candidates = [estimate]
    for g in runs:
        values, vectors = np.linalg.eigh(np.corrcoef(g.T))
        candidates.append(z(g) @ (vectors / np.sqrt(values)) @ vectors[0])
    candidates = [x * np.sign(t.c(x).sum()) for x in candidates]
    c = corr(*t.p)
    midpoint = np.sqrt(c) / (1 + c) * z(t.p.T).sum(1)  # (14)
    if not runs:
        candidates.append(midpoint)
    support = np.maximum(0.01, np.cov(candidates))
    blend = z(support.prod(0) / np.diag(support) @ np.array(candidates))
    if not runs:
        return blend
    e = np.clip(t.c(blend).prod() / t.m, 0.01, 1)
    return z(blend + (1 - e) / np.sqrt(e) / max(0.01, (1 - c) / (1 + c)) * midpoint)  # (15)


def surrogate(estimate, y):
    def fitted(x):
        x = np.c_[np.ones(len(y)), x]
        return x @ np.linalg.lstsq(x, y, rcond=None)[0]

    line, n = fitted(estimate), len(y)
    knots = np.quantile(line, [0.2, 0.4, 0.6, 0.8], method="interpolated_inverted_cdf")
    curve = fitted(np.c_[line, np.maximum(0, line[:, None] - knots)])
    straight, curved = corr(line, y) ** 2, corr(curve, y) ** 2
    return curve if curved > 1.02 * straight and n * np.log((1 - straight) / (1 - curved)) > 4 * np.log(n) else line


def interval(psi, own, other, sensitivity, fitted_rows):
    """The bounds, and the interval of an identified surrogate, from one repeat of independent held-out rows."""
    n = len(psi)

    def with_influence(x, y):
        x, y, r = unit(z(x)), unit(z(y)), corr(x, y)
        return r, x * y - r / 2 * (x**2 + y**2)

    def margin(influence, extra):
        rows = influence @ influence * n / (n - 4)
        return stats.t.ppf(0.975, min(1e6, (n - 4) * (1 + extra / rows) ** 2)) * np.sqrt(rows + extra)

    def fisher(r, influence, extra):
        return np.tanh(np.arctanh(r) + np.array([-1, 1]) * margin(influence, extra) / (1 - r**2))

    (r, of_r), (c1, of_c1), (c2, of_c2) = with_influence(own, other), with_influence(psi, own), with_influence(psi, other)
    fit = 0.015**2 + (1 + c2**2 / c1**2) / (4 * fitted_rows)
    corrected = np.sqrt(r * c2 / c1)  # (16)
    lower, upper = fisher(c2, of_c2, fit)
    low = min(c2, corrected) * np.exp(sensitivity[0]) - (c2 - lower)  # (17)
    high = max(upper, corrected + margin(corrected / 2 * (of_r / r + of_c2 / c2 - of_c1 / c1), fit)) * np.exp(sensitivity[1])
    bound = fisher(r, of_r, 0)[0]  # (1)
    return [bound, 1, max(bound, low), min(1, high)]
