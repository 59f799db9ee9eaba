"""The searcher, and the index and signals that it ranks with."""
