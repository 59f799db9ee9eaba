"""The part of a release that follows the documents and the grades."""
