"""The part of a release that a refresh changes: its index and its grades."""
