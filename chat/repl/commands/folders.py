"""The command on the folders that questions are answered from."""

from chat.repl.chat import Chat
from chat.text.catalogue import Problem, tr


async def folders(chat: Chat, argument: str) -> None:
    retriever, access = chat.agent.retriever, chat.services.workspace.access
    scopes = {scope.name(access): scope for scope in retriever.scopes}
    verb, _, wanted = argument.partition(" ")
    if verb.lower() not in ("", "drop"):
        raise Problem("settings.one_of", value=verb, choices="drop")
    wanted = wanted.strip().lstrip("@").strip('"').rstrip("/")
    names = [name for name in scopes if wanted in ("", name.rstrip("/"))]
    if not names:
        chat.screen.notify(tr("folders.not_in_play", path=wanted) if wanted else tr("folders.none"))
    elif verb:
        for name in names:
            retriever.drop(scopes[name])
        chat.screen.notify(tr("folders.dropped", names=", ".join(names)))
    else:
        chat.screen.notify(tr("folders.in_play", names=", ".join(names)))
