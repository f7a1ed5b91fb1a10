"""Text-independent baselines: the covariance measures and vector quantisation."""
