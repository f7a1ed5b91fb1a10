"""The reports of `tpsv study duration` and `tpsv study content`."""
