"""Trains the speaker models of each band: tied mixtures, supervector space and cohort."""
