"""The interactive chat, on any screen: reads input, and runs commands and turns."""
