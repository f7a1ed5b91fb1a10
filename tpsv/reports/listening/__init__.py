"""The reports of a listening experiment, before and after it is run."""
