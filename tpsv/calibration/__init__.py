"""All fitting of scores and thresholds, for training and for `tpsv calibrate`."""
