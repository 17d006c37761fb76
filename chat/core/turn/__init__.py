"""One turn: from a message to its answer. It knows no screen and no Feishu."""
