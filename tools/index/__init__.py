"""Searching folders of documents by their words and, given vectors, by their meaning."""
