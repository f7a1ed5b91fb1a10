"""Jobs on a whole verifier: import, export, check, explain, and enrolment a take at a time."""
