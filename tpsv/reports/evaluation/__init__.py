"""The report of `tpsv evaluate`."""
