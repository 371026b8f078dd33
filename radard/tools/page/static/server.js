// The connection to the server: requests, and the socket that brings what is live.

const RETRY_MS = 1500;
// The server speaks every second.
const SILENCE_MS = 5000;
const UNREACHABLE = "the page has lost its connection to the sensor's computer, and keeps trying to reach it";

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.token = given;
  // Out of the address bar, where it would be seen and shared.
  history.replaceState(null, "", location.pathname + location.hash);
}
const token = () => localStorage.token ?? "";

export const bookmark = () => `/?${new URLSearchParams({ token: token() })}`;

// The reply is of no use any more, as the page has moved to another sensor.
export class Superseded extends Error {}

const listeners = {};
let sensor = null;
let requests = new AbortController();
let socket = null;
let attempt = 0;
let timer;

// Kinds: those that the server sends, and "sensor" when the page turns to another one.
export function on(kind, listener) {
  (listeners[kind] ??= []).push(listener);
}

export function emit(kind, message) {
  for (const listener of listeners[kind] ?? []) listener(message);
}

export async function request(action, fields = {}) {
  const { signal } = requests;
  const options = { method: "POST", headers: { Authorization: `Bearer ${token()}` }, signal };
  let response, text;
  try {
    response = await fetch(`/api/${action}`, { ...options, body: JSON.stringify({ sensor, ...fields }) });
    text = await response.text();
  } catch {
    throw signal.reason ?? new Error("the sensor's computer did not answer; try again");
  }
  signal.throwIfAborted();
  if (response.ok) return JSON.parse(text);
  throw Object.assign(new Error(text), { locked: response.status === 403 });
}

// Makes a function that loads something afresh. Calls never overlap, so an old reply cannot follow a new one.
export function loader(load, fail) {
  let running = null;
  let again = false;
  async function run() {
    do {
      again = false;
      await load().catch((error) => error instanceof Superseded || fail(error));
    } while (again);
    running = null;
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}

function abortRequests(reason) {
  requests.abort(reason);
  requests = new AbortController();
}

export function disconnect() {
  attempt += 1;
  clearTimeout(timer);
  if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
  socket = null;
}

// `wanted` is a sensor's name; without it, or if there is no such sensor, the first is shown.
export async function connect(wanted) {
  disconnect();
  const mine = attempt;
  function lost(problem = UNREACHABLE, locked = false) {
    disconnect();
    abortRequests(Object.assign(new Error("the connection was lost, so check whether this took effect"), { lost: true }));
    emit("status", { status: null, problem, locked });
    timer = setTimeout(() => connect(wanted), RETRY_MS);
  }
  function expectNews() {
    clearTimeout(timer);
    timer = setTimeout(lost, SILENCE_MS);
  }
  function turnTo(name) {
    if (name === sensor) return;
    sensor = name;
    abortRequests(new Superseded());
    emit("sensor", name);
  }

  expectNews();
  // At once, so that nothing done while the reply is awaited can reach the sensor that was left.
  if (wanted && sensor) turnTo(wanted);
  const names = await request("sensors").catch((error) => error);
  if (mine !== attempt) return;
  if (names instanceof Error) return lost(names.locked === undefined ? UNREACHABLE : names.message, names.locked);
  turnTo([wanted, sensor].find((name) => names.includes(name)) ?? names[0]);
  emit("sensors", { names, sensor, wanted });

  let problem;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live?${new URLSearchParams({ sensor, token: token() })}`);
  socket.onclose = () => lost(problem);
  socket.onmessage = ({ data }) => {
    expectNews();
    const message = JSON.parse(data);
    if (message.type === "refusal") problem = message.problem;
    else if (message.type === "stamps" && String(message.sensors.toSorted()) !== String(names.toSorted())) connect(wanted);
    else emit(message.type, message);
  };
  emit("connected");
}
