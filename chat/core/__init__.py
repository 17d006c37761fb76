"""The agent: one conversation and its turns. It knows no screen and no Feishu."""
