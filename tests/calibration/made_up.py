"""Made-up measures for the clone gate."""

import numpy as np


def clone_measures(size, usual=0.8, spread=0.1):
    """The cosine falls by 0.3 for each unit of brevity, and by 0.1 on an unlike channel."""
    random = np.random.default_rng(size)
    brevity, unlike = random.uniform(0.1, 0.9, size), random.integers(2, size=size).astype(float)
    return {
        "cosine": random.normal(usual - 0.3 * brevity - 0.1 * unlike, spread),
        "attenuation": random.uniform(0.7, 1, size),
        "brevity": brevity,
        "by_telephone": np.ones(size),
        "on_unlike_channel": unlike,
        "snr": np.full(size, 40.0),
        "naturalness": random.normal(size=size),
        "enrolled_naturalness": np.zeros(size),
    }
