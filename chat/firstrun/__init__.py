"""From a bare machine to a chat: a server and a model, with nothing downloaded unasked."""
