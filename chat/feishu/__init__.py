"""The front end that mirrors replies to Feishu cards."""
