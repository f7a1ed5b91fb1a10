"""The report of `tpsv calibrate`."""
