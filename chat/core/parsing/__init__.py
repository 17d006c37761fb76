"""Finding reasoning and tool calls in the text of a reply."""
