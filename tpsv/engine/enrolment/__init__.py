"""Enrolment takes, and the checks that they must pass."""
