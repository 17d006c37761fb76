"""System prompts, the typo map and its sanitizer."""
