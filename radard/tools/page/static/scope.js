// The spectrogram, its envelopes and its segments, on axes of seconds and metres per second.

const RANGES_MPS = [0.25, 0.5, 1, 1.5, 2, 3, 4];
// The speed axis widens at once and narrows slowly, so that it rarely jumps.
const PEAK_DECAY = 0.9995;
// Only an echo this strong widens it; a faint one's envelope is ragged.
const CLEAR_INK = 128;
const MARGIN = { left: 42, right: 6, top: 24, bottom: 20 };
const KEPT_S = 12;

export class Scope {
  held = false;
  #columns = [];
  #segments = [];
  #facts = null;
  #peakMps = 0.4;
  #drawing = false;
  // A phone that is scrolled past the spectrogram need not spend its battery on it.
  #inView = false;
  #ink = document.createElement("canvas");

  // A live scope scrolls; another shows all that it has been given.
  constructor(canvas, { live }) {
    Object.assign(this, { canvas, live });
    if (!live) this.#peakMps = 0;
    new ResizeObserver(() => this.#redraw()).observe(canvas);
    new IntersectionObserver((changes) => {
      this.#inView = changes.at(-1).isIntersecting;
      this.#redraw();
    }).observe(canvas);
  }

  clear() {
    this.#columns = [];
    this.#segments = [];
    this.#redraw();
  }

  add(strip) {
    if (this.held) return;
    // The daemon has restarted, and its clock with it.
    if (strip.start_s < this.#nowS - 1) this.clear();
    const ink = Uint8Array.from(atob(strip.ink), (character) => character.charCodeAt(0));
    const bins = ink.length / strip.upper.length;
    if (bins !== this.#facts?.bins) this.#columns = [];
    this.#facts = { ...strip, bins };
    strip.upper.forEach((upper, index) => {
      const [timeS, lower] = [strip.start_s + index * strip.hop_s, strip.lower[index]];
      const column = { timeS, upper, lower, ink: ink.subarray(index * bins, (index + 1) * bins) };
      this.#columns.push(column);
      const mps = Math.max(...column.ink) >= CLEAR_INK ? Math.max(upper, -lower) : 0;
      this.#peakMps = Math.max(this.#peakMps * (this.live ? PEAK_DECAY : 1), mps, 0.2);
    });
    if (this.live) {
      this.#columns = this.#columns.filter((column) => column.timeS > this.#nowS - KEPT_S);
      this.#segments = this.#segments.filter((segment) => segment.end_s > this.#nowS - KEPT_S);
    }
    this.#redraw();
  }

  mark(finding) {
    if (this.held) return;
    this.#segments.push(finding);
    this.#redraw();
  }

  get #nowS() {
    return this.#columns.at(-1)?.timeS ?? 0;
  }

  #redraw() {
    if (this.#drawing || !this.#inView) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      if (this.canvas.clientWidth) this.#draw();
    });
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (size.width !== this.canvas.width || size.height !== this.canvas.height) Object.assign(this.canvas, size);
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.canvas);
    const box = { ...MARGIN, right: width - MARGIN.right, bottom: height - MARGIN.bottom };
    const spanS = this.live ? (width < 500 ? 6 : 10) : this.#nowS - (this.#columns[0]?.timeS ?? -1);
    const topMps = RANGES_MPS.find((range) => range >= 1.1 * this.#peakMps) ?? RANGES_MPS.at(-1);
    const bottomMps = this.#facts?.directed === false ? 0 : -topMps;
    const view = {
      pen, box, spanS, topMps, bottomMps,
      colour: (name) => style.getPropertyValue(`--${name}`),
      x: (timeS) => box.right - ((this.#nowS - timeS) / spanS) * (box.right - box.left),
      y: (mps) => box.top + ((topMps - mps) / (topMps - bottomMps)) * (box.bottom - box.top),
    };
    this.#drawAxes(view);
    clip(pen, box.left, 0, box.right, box.bottom);
    this.#drawSegments(view);
    clip(pen, box.left, box.top, box.right, box.bottom);
    if (this.#columns.length) {
      this.#drawEcho(view);
      this.#drawEnvelopes(view);
    }
  }

  #drawAxes({ pen, box, spanS, topMps, bottomMps, colour, x, y }) {
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "right" });
    for (const mps of [topMps, topMps / 2, 0, bottomMps / 2, bottomMps]) {
      pen.fillStyle = colour("line");
      pen.fillRect(box.left, Math.round(y(mps)), box.right - box.left, 1);
      pen.fillStyle = colour("muted");
      pen.fillText(String(+mps.toFixed(2)).replace("-", "−"), box.left - 7, y(mps));
    }
    pen.fillText("m/s", box.left - 7, 8);
    for (let agoS = 0; agoS < spanS; agoS += spanS > 12 ? 5 : spanS > 6 || box.right < 280 ? 2 : 1) {
      pen.textAlign = agoS ? "center" : "right";
      const text = agoS ? `−${agoS} s` : this.live ? "now" : "end";
      pen.fillText(text, x(this.#nowS - agoS), box.bottom + 12);
    }
    pen.textAlign = "left";
    pen.fillText(bottomMps ? "toward" : "toward or away", box.left + 5, box.top + 11);
    if (bottomMps) pen.fillText("away", box.left + 5, box.bottom - 10);
  }

  #drawSegments({ pen, box, colour, x }) {
    Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "left" });
    this.#segments.forEach((segment, index) => {
      const [left, right] = [x(segment.start_s), x(segment.end_s)];
      const next = this.#segments.slice(index + 1).find((later) => later.recognised);
      pen.fillStyle = colour(segment.sent ? "good" : "muted");
      pen.globalAlpha = 0.13;
      pen.fillRect(left, box.top, right - left, box.bottom - box.top);
      pen.globalAlpha = 1;
      pen.save();
      clip(pen, left, 0, next ? x(next.start_s) - 6 : box.right, box.top);
      pen.fillText(segment.recognised ? segment.title : "", left, box.top - 10);
      pen.restore();
    });
  }

  #drawEcho({ pen, colour, x, y }) {
    const { bins, hop_s: hopS, top_mps: fastestMps } = this.#facts;
    const firstS = this.#columns[0].timeS;
    const width = Math.round((this.#nowS - firstS) / hopS) + 1;
    const image = new ImageData(Math.max(width, 1), bins);
    for (const column of this.#columns) {
      const across = Math.round((column.timeS - firstS) / hopS);
      column.ink.forEach((ink, bin) => (image.data[4 * ((bins - 1 - bin) * width + across) + 3] = ink));
    }
    const ink = Object.assign(this.#ink, { width: image.width, height: bins }).getContext("2d");
    ink.putImageData(image, 0, 0);
    Object.assign(ink, { globalCompositeOperation: "source-in", fillStyle: colour("echo") });
    ink.fillRect(0, 0, width, bins);
    const edgeMps = (fastestMps * bins) / (bins - 1);
    const left = x(firstS - hopS / 2);
    pen.drawImage(this.#ink, left, y(edgeMps), x(this.#nowS + hopS / 2) - left, y(-edgeMps) - y(edgeMps));
  }

  #drawEnvelopes({ pen, colour, x, y }) {
    Object.assign(pen, { strokeStyle: colour("envelope"), lineWidth: 1.25, lineJoin: "round" });
    pen.beginPath();
    for (const side of ["upper", "lower"]) {
      this.#columns.forEach((column, index) => {
        const joined = index && column.timeS - this.#columns[index - 1].timeS < 2 * this.#facts.hop_s;
        pen[joined ? "lineTo" : "moveTo"](x(column.timeS), y(column[side]));
      });
    }
    pen.stroke();
  }
}

function clip(pen, left, top, right, bottom) {
  pen.beginPath();
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
}
