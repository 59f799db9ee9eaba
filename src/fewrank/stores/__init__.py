"""Where passages, their vectors and their terms are kept."""
