"""Answers one message in its session: with a turn, a command's result, or what a crash left."""

import asyncio
from collections.abc import Awaitable, Callable

from chat.core.agent import Agent
from chat.core.context.compaction import split_turns
from chat.core.errors import as_problem
from chat.core.events import AnswerDelta, Notice, TurnEnded, TurnStarted
from chat.core.history import replay_turn
from chat.core.retry import retry_last_turn
from chat.feishu.bot.question import QuestionBuilder
from chat.feishu.bot.reception import Reception, Request
from chat.feishu.replies.card_writer import CardWriter
from chat.repl.services import Services
from chat.text.catalogue import Problem, Worded
from sessions.inbox import Progress
from sessions.messages import Message

Send = Callable[[Message], Awaitable[TurnEnded]]

MAX_WAITING = 50  # messages of one session
_MAX_ATTEMPTS = 4  # the message itself may be what ends the process
# Other errors may name this machine's servers and folders.
_SHOWN_TO_USERS = ("bot.", "commands.", "context.", "documents.", "feishu.", "tools.", "turn.")


def for_reader(user: str, problem: Worded) -> Notice:
    is_shown = not user or problem.key.startswith(_SHOWN_TO_USERS)
    return Notice(problem.key, problem.values, "error") if is_shown else Notice("bot.failed")


class Responder:
    """A message leaves the inbox only when its last card has gone out."""

    def __init__(self, reception: Reception, writer: CardWriter) -> None:
        self._reception, self._writer, self._inbox = reception, writer, reception.inbox
        self._telling: set[asyncio.Task[None]] = set()
        self._previous_has_card: asyncio.Event | None = None

    async def answer(self, request: Request, agent: Agent, services: Services, send: Send) -> None:
        """The caller holds the session, so no other process is answering."""
        if not (progress := await self._take(request)):
            return None

        async def ask(question: Message) -> TurnEnded:
            question.details["feishu_id"] = request.incoming.id
            self._writer.next_destination = request.destination
            return await send(question)

        try:
            if progress.attempts and await self._recover(request, agent, progress, ask):
                pass
            elif request.is_late:
                if not (progress.may_have_card or self._reception.is_first_late(request)):
                    return self._finish(request, None)
                self._write(request, "note", Notice("bot.was_away"))
            elif request.command and not request.is_command("retry"):
                self._write(request, "note", await self._run_command(request, agent, services))
            else:
                await self._inbox.call(lambda inbox: inbox.begin(request.incoming.id))
                await agent.conversation.prepare()
                if request.command:
                    await retry_last_turn(agent.conversation, lambda again, _: ask(again))
                else:
                    await ask(
                        await QuestionBuilder(request, self._reception, agent, services).build()
                    )
        except Exception as error:
            problem = as_problem(error)
            services.listeners.emit(Notice("bot.not_answered", {"cause": problem}, "warning"))
            self._write(request, "failed", for_reader(request.user, problem))
        return self._finish(request, self._writer.last_reply)

    async def say(self, request: Request, state: str, words: Worded) -> None:
        """Answers at once, with words of our own."""
        if await self._take(request):
            self._finish(request, self._write(request, state, words, in_order=False))

    def tell_if_it_waits(self, request: Request, reason: Callable[[], Awaitable[str]]) -> None:
        """On the card that its reply will fill. `reason` gives a key, or nothing to keep quiet."""
        destination, before = request.destination, self._previous_has_card
        self._previous_has_card = destination.has_card

        async def tell() -> None:
            await asyncio.sleep(2 * self._reception.timing.interval)
            if before:  # cards keep the order of their messages
                await before.wait()
            if not (request.is_waiting and (key := await reason())):
                return
            message_id = request.incoming.id
            progress = await self._inbox.call(lambda inbox: inbox.progress(message_id))
            if not progress or progress.cards:
                destination.has_card.set()
            if not progress or progress.cards or progress.attempts:  # it may show an answer
                return
            await self._inbox.call(lambda inbox: inbox.expect_card(message_id))
            self._writer.record_cards(destination, request.session)
            await self._writer.show_words(
                destination, "waiting", Notice(key), unless=lambda: not request.is_waiting
            )

        task = asyncio.create_task(tell())
        self._telling.add(task)
        task.add_done_callback(self._told)

    def release(self, request: Request) -> None:
        """Somebody else answers it."""
        request.is_waiting = False
        request.destination.has_card.set()

    async def close(self) -> None:
        for task in self._telling:
            task.cancel()
        await asyncio.gather(*self._telling, return_exceptions=True)

    def _told(self, task: asyncio.Task[None]) -> None:
        self._telling.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            as_problem(error)  # logs a bug; any other cause meets the reply too, which reports it

    async def _take(self, request: Request) -> Progress | None:
        request.is_waiting = False
        progress = await self._inbox.call(lambda inbox: inbox.progress(request.incoming.id))
        if progress:
            request.destination.resume(progress)
        else:
            self.release(request)
        return progress

    def _write(
        self, request: Request, state: str, words: Worded, *, in_order: bool = True
    ) -> asyncio.Task[None]:
        self._writer.record_cards(request.destination, request.session)
        return self._writer.answer(request.destination, state, words, in_order=in_order)

    def _finish(self, request: Request, sending: asyncio.Task[None] | None) -> None:
        def finish() -> None:
            self.release(request)
            self._reception.finish(request.incoming.id)

        if sending:
            sending.add_done_callback(lambda _: None if sending.cancelled() else finish())
        else:
            finish()

    async def _recover(self, request: Request, agent: Agent, progress: Progress, ask: Send) -> bool:
        """A process died while answering. False if the message never reached the session."""
        conversation, message_id = agent.conversation, request.incoming.id
        turns = split_turns(await conversation.writer.call(agent.session.last_turns, MAX_WAITING))
        may_run = progress.attempts < _MAX_ATTEMPTS and not request.is_late
        turn = next((t for t in turns if t[0].details.get("feishu_id") == message_id), None)
        if not turn:
            if request.is_late or (may_run and not request.command):
                return False
            raise Problem("bot.interrupted")  # a second /retry would drop one more turn
        last = turn[-1]
        is_whole = last.role == "assistant" and last.status == "complete" and not last.calls
        has_called = any(message.calls for message in turn)  # a tool must not run twice
        if may_run and not (is_whole or has_called) and turn is turns[-1]:
            await self._inbox.call(lambda inbox: inbox.begin(message_id))
            await conversation.prepare()
            await retry_last_turn(conversation, lambda again, _: ask(again), restores=False)
            return True
        # Only the text: the store does not say which tool output may be shown.
        reply = replay_turn(turn)[1]
        end = TurnEnded("cut_off", reply.answer, Notice("bot.interrupted"))
        self._writer.next_destination = request.destination
        self._writer.handle(TurnStarted(agent.session.id, conversation.model, ""))
        self._writer.handle(AnswerDelta(reply.answer))
        self._writer.handle(reply.end if is_whole and reply.end else end)
        self._writer.next_destination = None
        return True

    async def _run_command(self, request: Request, agent: Agent, services: Services) -> Notice:
        if not request.is_command("model"):
            return at_once(request, stopped=0)
        assert request.command
        conversation, wanted = agent.conversation, request.command[1]
        installed = await _installed(services, request.user)
        if not wanted:
            await conversation.prepare()
            return Notice(
                "bot.models", {"model": conversation.model, "names": ", ".join(installed)}
            )
        # Never a download, nor a model in the cloud.
        names = (each for each in installed if wanted.lower() in _spellings(each))
        if not (name := next(names, "")):
            raise Problem("bot.no_such_model", name=wanted[:100], names=", ".join(installed))
        await conversation.use_model(name)
        await self._inbox.call(lambda inbox: inbox.choose_model(agent.session.id, name))
        return Notice("commands.model_is", {"model": name})


async def _installed(services: Services, user: str) -> list[str]:
    """A user chooses only on the bot's server, and not on a public one, which may be paid for."""
    connection, model = services.connection, services.settings.model
    if user:
        server = connection.split(model)[1]
        if model and not connection.server(server).backend.is_private:
            return [model]
        listings = [await connection.listing(server)]
    else:
        listings = await connection.listings()
    names = [name for each in listings if isinstance(each, list) for name in each]
    if not names and isinstance(listings[0], Problem):
        raise listings[0]
    return names


def _spellings(model: str) -> tuple[str, str]:
    return model.lower(), model.lower().replace(":latest", "")


def at_once(request: Request, *, stopped: int) -> Notice:
    """The answer to /stop, /new or /help, which wait for no turn."""
    if request.is_command("stop"):
        return Notice("bot.stopped", {"count": stopped}) if stopped else Notice("bot.idle")
    if request.is_command("new"):
        return Notice("bot.new", {"session": request.session})
    return Notice("bot.help_user" if request.user else "bot.help")
