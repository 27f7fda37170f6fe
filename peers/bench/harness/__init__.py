"""The benchmark: builds the servers, loads them in turns, and reports."""
