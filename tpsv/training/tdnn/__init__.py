"""Trains the built-in speaker embedding. Only `network.py` needs PyTorch."""
