"""The watchlist, flags and identification. None of them decides a login."""
