"""The page's web server: its files, a POST for each action, and a WebSocket for what is live."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from aiohttp import WSCloseCode, web

from radard.errors import RadardError
from radard.page.access import Access, add_headers
from radard.page.actions import ACTIONS, Action, Order
from radard.page.monitor import Monitor
from radard.teaching.proposal import Proposal
from radard.teaching.sensor import find_sensor, find_sensors
from radard.teaching.teacher import Teacher

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 4096
# About a quarter of a minute. A page that falls further behind is cut off, and connects again.
MAX_WAITING_MESSAGES = 200
HEARTBEAT_S = 10.0


class Server:
    def __init__(self, settings_path: Path | None, sensor: str | None, access: Access) -> None:
        """`sensor` is the one that the page shows first."""
        self._settings_path, self._sensor = settings_path, sensor
        self._monitors: dict[str, Monitor] = {}
        self._sockets: set[web.WebSocketResponse] = set()
        self._left_s = time.monotonic()
        self.app = web.Application(middlewares=[access.guard], client_max_size=MAX_REQUEST_BYTES)
        self.app.on_response_prepare.append(add_headers)
        self.app.on_shutdown.append(self._close_sockets)
        self.app.router.add_get("/", self._index, name="index")
        self.app.router.add_static("/static", STATIC, name="static")
        self.app.router.add_get("/proof/{challenge}", access.prove, name="proof")
        self.app.router.add_get("/live", self._live)
        self.app.router.add_post("/api/{action}", self._act)

    async def until_idle(self, idle_s: float) -> None:
        """Returns once no page has been open for this long."""
        while self._sockets or time.monotonic() - self._left_s < idle_s:
            await asyncio.sleep(idle_s / 4)

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _act(self, request: web.Request) -> web.Response:
        name = request.match_info["action"]
        try:
            order = msgspec.json.decode(await request.read(), type=Order)
        except (ValueError, RecursionError) as error:
            return _reply({"error": f"the request is not understood: {error}"}, 400)
        try:
            if name == "sensors":
                return _reply(await asyncio.to_thread(self._sensor_names))
            if name not in ACTIONS:
                return _reply({"error": f"there is no action {name!r}"}, 404)
            result = await asyncio.to_thread(self._carry_out, ACTIONS[name], order)
            if not isinstance(result, Proposal):
                return _reply(result)
            if result.warnings and not order.consent:
                return _reply({"warnings": result.warnings}, 409)
            return _reply(await asyncio.to_thread(result.commit))
        except (RadardError, OSError) as error:
            return _reply({"error": str(error)}, 400)

    def _sensor_names(self) -> list[str]:
        return sorted(find_sensors(self._settings_path, self._sensor), key=lambda name: name != self._sensor)

    def _carry_out(self, action: Action, order: Order) -> object:
        pupil = find_sensor(self._settings_path, order.sensor)
        return action(order, Teacher(pupil), self._monitor(pupil.name).classroom)

    def _monitor(self, sensor: str) -> Monitor:
        return self._monitors.setdefault(sensor, Monitor(self._settings_path, sensor))

    async def _live(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=HEARTBEAT_S, max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            pupil = await asyncio.to_thread(find_sensor, self._settings_path, request.query.get("sensor"))
            await _relay(self._monitor(pupil.name), socket)
        except (RadardError, OSError) as error:
            with suppress(ConnectionError):
                await socket.send_json({"type": "health", "status": None, "problem": str(error)})
        finally:
            self._sockets.discard(socket)
            self._left_s = time.monotonic()
        return socket

    async def _close_sockets(self, _: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in self._sockets))


async def _relay(monitor: Monitor, socket: web.WebSocketResponse) -> None:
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

    def enqueue(message: str) -> None:
        if waiting.full():
            tasks[0].cancel()
        else:
            waiting.put_nowait(message)

    def viewer(message: str) -> None:
        loop.call_soon_threadsafe(enqueue, message)

    monitor.join(viewer)
    tasks = [asyncio.create_task(send()), asyncio.create_task(wait_for_close())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.to_thread(monitor.leave, viewer)


def _reply(content: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), status=status, content_type="application/json")
