"""Evidence, calibrated scores and the one rule that decides. No audio and no store."""
