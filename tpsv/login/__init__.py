"""Challenges, second answers, stand-ins for unknown names, and the end of a streamed answer."""
