"""Answers messages from Feishu, in `ollark feishu serve` or in an open terminal."""
