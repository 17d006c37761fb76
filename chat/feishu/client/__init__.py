"""The calls to Feishu: addresses, errors, pacing and retries."""
