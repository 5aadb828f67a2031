"""Each learner in NumPy: a generator that yields a strategy and is sent its loss.

Arrays have a row for each action and a column for each player.
"""

from itertools import count

import numpy as np

from benchmarks.play.crowds import softmax

RATE = 0.05


def project(y):
    ranks = np.arange(1, len(y) + 1)[:, None]
    level = ((np.sort(y, axis=0)[::-1].cumsum(axis=0) - 1) / ranks).max(axis=0)
    return np.maximum(y - level, 0)


def hedge(x, rate=RATE, decay=0.0):
    for t in count(1):
        x = x * np.exp(-rate * t**-decay * (yield x))
        x /= x.sum(axis=0)


def descent(x, rate=RATE):
    while True:
        x = project(x - rate * (yield x))


def adaptive(x):
    squares = 0
    while True:
        loss = yield x
        squares += ((loss - loss.mean(axis=0)) ** 2).sum(axis=0)
        x = project(x - loss / np.sqrt(squares))


def smoothed(x, epsilon=0.1):
    for t in count(1):
        weights = (x + epsilon) * np.exp(-RATE * t**-0.5 * (yield x))
        needed = 1 + epsilon * np.arange(1, len(x) + 1)[:, None]
        scale = (needed / np.sort(weights, axis=0)[::-1].cumsum(axis=0)).min(axis=0)
        x = np.maximum(weights * scale - epsilon, 0)


def bregman(x):
    """For psi(x) = x^3 / 3 + x^2 / 2, with each player's multiplier found by bisection."""
    while True:
        theta = x * x + x - RATE * (yield x)
        theta -= theta.max(axis=0)
        low, high = np.zeros(x.shape[1]), np.full(x.shape[1], 2.0)
        for _ in range(52):
            middle = (low + high) / 2
            x = np.sqrt(np.maximum(theta + middle, 0) + 0.25) - 0.5
            over = x.sum(axis=0) > 1
            low, high = np.where(over, low, middle), np.where(over, middle, high)


def lazy(x):
    theta = x
    while True:
        theta = theta - RATE * (yield x)
        x = project(theta)


def dual_averaging(x):
    total = 0
    for t in count(1):
        total += yield x
        x = softmax(-RATE * t**-0.5 * total)


def optimistic(x):
    logits = np.log(x)
    while True:
        push = RATE * (yield x)
        logits -= push
        x = softmax(logits - push)


def extragradient(x):
    logits = np.log(x)
    while True:
        trial = softmax(logits - RATE * (yield x))
        logits -= RATE * (yield trial)
        x = softmax(logits)


def accelerated(x):
    logits, velocity, streak = np.log(x), np.zeros_like(x), np.zeros(x.shape[1])
    while True:
        excess = _excess(x, (yield x))
        streak = np.where((x * excess * velocity).sum(axis=0) < 0, 0, streak + 1)
        kept, push = streak / (streak + 3), RATE * excess
        velocity = np.clip(kept * velocity + push, -1, 1)
        logits -= np.clip(push + kept * velocity, -1, 1)
        x = softmax(logits)


def regret_matching(x):
    regret = 0
    while True:
        gain = -_excess(x, (yield x))
        regret = np.maximum(regret + gain, 0)
        weights = np.maximum(regret + gain, 0)
        x = weights / weights.sum(axis=0)


def replicator(x):
    while True:
        x = x * (1 - RATE * _excess(x, (yield x)))
        x /= x.sum(axis=0)


def adam(x, rate=0.001):
    mean = square = 0
    for t in count(1):
        loss = yield x
        loss = loss - loss.mean(axis=0)
        mean, square = 0.9 * mean + 0.1 * loss, 0.999 * square + 0.001 * loss**2
        x = project(x - rate / (1 - 0.9**t) * mean / (np.sqrt(square / (1 - 0.999**t)) + 1e-8))


def mixed(x):
    """The first half of the players follow Hedge, and the rest projected descent."""
    halves = [rule(half) for rule, half in zip((hedge, descent), np.hsplit(x, 2), strict=True)]
    losses = None, None
    while True:
        x = np.hstack([half.send(loss) for half, loss in zip(halves, losses, strict=True)])
        losses = np.hsplit((yield x), 2)


def _excess(x, loss):
    return loss - (x * loss).sum(axis=0)
