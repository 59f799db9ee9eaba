"""Learns the final ranking from judged queries."""
