"""Where a release's index is searched. Only `choice` knows which kinds there are."""
