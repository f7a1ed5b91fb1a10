"""Whether an answer reuses the sound of words that were heard before."""
