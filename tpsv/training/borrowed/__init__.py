"""Models that borrow the built-in one's English phonemes for a lexicon in the IPA."""
