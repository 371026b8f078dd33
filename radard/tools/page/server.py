"""The page's web server: its files, a POST for each request, and a WebSocket for what is live."""

import asyncio
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from aiohttp import WSCloseCode, web

from radard.errors import RadardError
from radard.learning.teaching.sensor import TaughtSensor, find_sensor, find_sensors
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.words import plain_words
from radard.tools.page.access import Access, add_headers
from radard.tools.page.handlers import HANDLERS, Context, Envelope, Handler
from radard.tools.page.relay import Relay
from radard.tools.page.views import card_picture

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 4096
# About a quarter of a minute. A page that falls further behind is cut off, and connects again.
MAX_WAITING_MESSAGES = 200
REPLIES_REMEMBERED = 32
HEARTBEAT_S = 10.0
# A script cannot see a WebSocket's pings, so the page needs messages to tell a frozen server by.
ALIVE_EVERY_S = 1.0


class Server:
    def __init__(self, settings_path: Path, sensor: str | None, access: Access) -> None:
        """`sensor` is the one that the page shows first."""
        self._settings_path, self._sensor = settings_path, sensor
        self._relays: dict[str, Relay] = {}
        self._relays_lock = threading.Lock()
        self._sockets: set[web.WebSocketResponse] = set()
        self._left_s = time.monotonic()
        self._replies: dict[tuple[Handler, Envelope], asyncio.Task[object]] = {}
        self.app = web.Application(middlewares=[access.guard], client_max_size=MAX_REQUEST_BYTES)
        self.app.on_response_prepare.append(add_headers)
        self.app.on_shutdown.append(self._close_sockets)
        self.app.router.add_get("/", self._index, name="index")
        self.app.router.add_static("/static", STATIC, name="static")
        self.app.router.add_get("/proof/{challenge}", access.prove, name="proof")
        self.app.router.add_get("/picture/{model}", self._picture, name="picture")
        self.app.router.add_get("/live", self._live)
        self.app.router.add_post("/api/{name}", self._answer)

    async def until_idle(self, idle_s: float) -> None:
        """Returns once no page has been open for this long."""
        while self._sockets or time.monotonic() - self._left_s < idle_s:
            await asyncio.sleep(idle_s / 4)

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _picture(self, request: web.Request) -> web.StreamResponse:
        if not (path := card_picture(request.match_info["model"])):
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def _answer(self, request: web.Request) -> web.Response:
        """JSON, or else an error in words."""
        name, body = request.match_info["name"], await request.read()
        if not (handler := HANDLERS.get(name)) and name != "sensors":
            raise web.HTTPNotFound(text=f"there is no request {name!r}; reload the page")
        try:
            fields = msgspec.json.decode(body, type=handler.request_type if handler else Envelope)
        except (ValueError, RecursionError) as error:
            raise web.HTTPBadRequest(text=f"the request is not understood: {error}") from None
        try:
            reply = await (self._reply(handler, fields) if handler else asyncio.to_thread(self._sensor_names))
        except (RadardError, OSError) as error:
            raise web.HTTPBadRequest(text=plain_words(error)) from None
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    async def _reply(self, handler: Handler, fields: Envelope) -> object:
        """A request that is to be done `once` joins its earlier self, unless that failed."""
        task = self._replies.get((handler, fields))
        if not task or (task.done() and task.exception()):
            task = asyncio.create_task(asyncio.to_thread(self._handle, handler, fields))
            if fields.once:
                self._replies = dict(
                    [*self._replies.items(), ((handler, fields), task)][-REPLIES_REMEMBERED:]
                )
        return await asyncio.shield(task)

    def _sensor_names(self) -> list[str]:
        return sorted(find_sensors(self._settings_path), key=lambda name: name != self._sensor)

    def _handle(self, handler: Handler, fields: Envelope) -> object:
        sensor = find_sensor(self._settings_path, fields.sensor)
        session = self._relay(sensor).session
        return handler(Context(self._settings_path, sensor, Teacher(sensor, fields.seen), session), fields)

    def _relay(self, sensor: TaughtSensor) -> Relay:
        with self._relays_lock:
            if sensor.name not in self._relays:
                self._relays[sensor.name] = Relay(self._settings_path, sensor)
            return self._relays[sensor.name]

    async def _live(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=HEARTBEAT_S, max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            sensor = await asyncio.to_thread(find_sensor, self._settings_path, request.query.get("sensor"))
            await _pass_on(await asyncio.to_thread(self._relay, sensor), socket)
        except (RadardError, OSError) as error:
            with suppress(ConnectionError):
                await socket.send_json({"type": "refusal", "problem": plain_words(error)})
        finally:
            self._sockets.discard(socket)
            self._left_s = time.monotonic()
        return socket

    async def _close_sockets(self, _: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in self._sockets))


async def _pass_on(relay: Relay, socket: web.WebSocketResponse) -> None:
    """Until the page leaves, or falls too far behind."""
    loop = asyncio.get_running_loop()
    waiting: asyncio.Queue[str] = asyncio.Queue(MAX_WAITING_MESSAGES)

    async def send() -> None:
        with suppress(ConnectionError):
            while True:
                await socket.send_str(await waiting.get())

    async def wait_for_close() -> None:
        async for _ in socket:
            pass

    async def show_life() -> None:
        while True:
            enqueue('{"type": "alive"}')
            await asyncio.sleep(ALIVE_EVERY_S)

    def enqueue(message: str) -> None:
        if waiting.full():
            tasks[0].cancel()
        else:
            waiting.put_nowait(message)

    def viewer(message: str) -> None:
        loop.call_soon_threadsafe(enqueue, message)

    relay.join(viewer)
    tasks = [asyncio.create_task(each()) for each in (send, wait_for_close, show_life)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        relay.leave(viewer)
