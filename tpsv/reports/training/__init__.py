"""The report of `tpsv train`."""
