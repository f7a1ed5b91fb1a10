"""The report of `tpsv phonemes`."""
