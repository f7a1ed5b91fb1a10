"""Who the likeliest impostors are, and how far an answer leads them."""
