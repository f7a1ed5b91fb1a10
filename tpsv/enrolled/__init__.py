"""The voices in a store, as one model sees them."""
