"use strict";
// The map of links: drawing, panning, zooming, and naming the link under the pointer.

const data = JSON.parse(document.getElementById("map-data").textContent);
const canvas = document.querySelector("#map canvas");
const tip = document.getElementById("tip");
const pen = canvas.getContext("2d");

function unpack(text, Type) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  return new Type(bytes.buffer);
}

// Link a runs through the points from first[a] to before first[a + 1].
const points = unpack(data.points, Float32Array), first = unpack(data.first, Int32Array);
const tail = unpack(data.tail, Int32Array), head = unpack(data.head, Int32Array);
const shade = unpack(data.shade, Uint8Array);
const columns = data.columns.map(([name, values]) => [name, unpack(values, Float32Array)]);

const GRADES = 8; // Widths come in grades, so that links that look alike are stroked together.
const REACH = 8; // How many pixels away the pointer still finds a link.
const grade = unpack(data.weight, Float32Array).map((w) => Math.round(GRADES * Math.sqrt(w)) || 0);
const x = (k) => points[2 * k], y = (k) => points[2 * k + 1];
const placed = [...tail.keys()].filter((a) => first[a] < first[a + 1]);
const batches = batched(placed);
const usualLength = medianLength(placed);

const view = { x: 0, y: 0, scale: 1, whole: 1, width: 0, height: 0 };
let marked = -1, picture = null, drag = null, pending = false;

function batched(links) {
  const groups = [];
  for (const a of links) (groups[grade[a] * data.colours.length + shade[a]] ??= []).push(a);
  return groups.filter(Boolean);
}

function linkLength(a) {
  let length = 0;
  for (let k = first[a] + 1; k < first[a + 1]; k++) length += Math.hypot(x(k) - x(k - 1), y(k) - y(k - 1));
  return length;
}

function medianLength(links) {
  return Float32Array.from(links, linkLength).sort()[links.length >> 1] || 0.01;
}

function lineWidth(a) {
  const widest = Math.min(9, Math.max(2, (usualLength * view.scale) / 4));
  return widest * (0.2 + (0.8 * grade[a]) / GRADES);
}

// The stretch of a link that ends at point k, in pixels, moved to its right so that both directions show.
function segment(a, k) {
  const x0 = view.width / 2 + (x(k - 1) - view.x) * view.scale;
  const y0 = view.height / 2 - (y(k - 1) - view.y) * view.scale;
  const dx = (x(k) - x(k - 1)) * view.scale, dy = (y(k - 1) - y(k)) * view.scale;
  const aside = (0.6 * lineWidth(a)) / (Math.sqrt(dx * dx + dy * dy) || 1);
  return [x0 - dy * aside, y0 + dx * aside, x0 + dx - dy * aside, y0 + dy + dx * aside];
}

function stroke(links, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round", lineCap: width > 3 ? "round" : "butt" });
  // Browsers fill many short paths much faster than one long one.
  for (const a of links) {
    let seen = false;
    pen.beginPath();
    for (let k = first[a] + 1; k < first[a + 1]; k++) {
      const [x0, y0, x1, y1] = segment(a, k);
      seen ||= Math.max(x0, x1) >= 0 && Math.min(x0, x1) <= view.width && Math.max(y0, y1) >= 0 && Math.min(y0, y1) <= view.height;
      pen.lineTo(x0, y0);
      pen.lineTo(x1, y1);
    }
    if (seen) pen.stroke();
  }
}

function draw() {
  pending = false;
  pen.reset();
  if (picture) pen.drawImage(picture, 0, 0);
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (!picture) {
    for (const links of batches) stroke(links, data.colours[shade[links[0]]], lineWidth(links[0]));
    picture = new OffscreenCanvas(canvas.width, canvas.height);
    picture.getContext("2d").drawImage(canvas, 0, 0);
  }
  if (marked >= 0) {
    stroke([marked], "#1b2129", lineWidth(marked) + 5);
    stroke([marked], data.colours[shade[marked]], lineWidth(marked) + 1);
  }
  canvas.dataset.drawn = placed.length;
}

function redraw() {
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

function look(change) {
  Object.assign(view, change);
  picture = null;
  mark(-1);
  redraw();
}

function showWhole() {
  let left = Infinity, right = -Infinity, bottom = Infinity, top = -Infinity;
  for (let k = 0; k < points.length / 2; k++) {
    [left, right] = [Math.min(left, x(k)), Math.max(right, x(k))];
    [bottom, top] = [Math.min(bottom, y(k)), Math.max(top, y(k))];
  }
  const whole = 0.92 / (Math.max((right - left) / view.width, (top - bottom) / view.height) || 1);
  look({ x: (left + right) / 2, y: (bottom + top) / 2, scale: whole, whole });
}

function resize() {
  const opening = !view.width;
  look({ width: canvas.clientWidth || 1, height: canvas.clientHeight || 1 });
  canvas.width = Math.ceil(view.width * devicePixelRatio);
  canvas.height = Math.ceil(view.height * devicePixelRatio);
  if (opening) showWhole();
}

// Zooms while keeping still the place under the pixel (px, py).
function zoom(factor, px = view.width / 2, py = view.height / 2) {
  const scale = Math.min(Math.max(view.scale * factor, view.whole / 2), view.whole * 1e4);
  const shift = 1 / view.scale - 1 / scale;
  look({ scale, x: view.x + (px - view.width / 2) * shift, y: view.y - (py - view.height / 2) * shift });
}

function pan(dx, dy) {
  look({ x: view.x - dx / view.scale, y: view.y + dy / view.scale });
}

function nearestLink(px, py) {
  let nearest = -1, least = REACH;
  for (const a of placed) {
    for (let k = first[a] + 1; k < first[a + 1]; k++) {
      const [x0, y0, x1, y1] = segment(a, k), dx = x1 - x0, dy = y1 - y0;
      const along = Math.min(1, Math.max(0, ((px - x0) * dx + (py - y0) * dy) / (dx * dx + dy * dy) || 0));
      const distance = Math.hypot(x0 + along * dx - px, y0 + along * dy - py);
      if (distance < least) [nearest, least] = [a, distance];
    }
  }
  return nearest;
}

function readable(value) {
  if (Number.isNaN(value)) return "n/a";
  return value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}

function mark(a, px, py) {
  if (a !== marked) redraw();
  marked = a;
  tip.hidden = a < 0;
  if (a < 0) return;
  tip.textContent = [
    `Link ${data.links[a]} ${data.streets?.[a] ?? ""}`.trim(),
    `${data.nodes[tail[a]]} \u2192 ${data.nodes[head[a]]}`,
    ...columns.map(([name, values]) => `${name}: ${readable(values[a])}`),
  ].join("\n");
  tip.style.left = `${Math.max(0, Math.min(px + 16, view.width - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(0, Math.min(py + 16, view.height - tip.offsetHeight))}px`;
}

function visit(a) {
  if (!placed.includes(a)) return;
  const scale = Math.max(view.whole, view.height / (8 * Math.max(linkLength(a), usualLength)));
  const middle = (first[a] + first[a + 1]) >> 1;
  look({ x: (x(middle - 1) + x(middle)) / 2, y: (y(middle - 1) + y(middle)) / 2, scale });
  mark(a, view.width / 2, view.height / 2);
  canvas.scrollIntoView({ block: "center" });
}

function point(event) {
  mark(nearestLink(event.offsetX, event.offsetY), event.offsetX, event.offsetY);
}

canvas.onpointerdown = (event) => {
  drag = event;
  canvas.setPointerCapture(event.pointerId);
  point(event);
};
canvas.onpointerup = canvas.onpointercancel = () => (drag = null);
canvas.onpointermove = (event) => {
  if (!drag) return point(event);
  pan(event.clientX - drag.clientX, event.clientY - drag.clientY);
  drag = event;
};
canvas.onmouseleave = () => mark(-1);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-0.002 * event.deltaY), event.offsetX, event.offsetY);
};
canvas.onkeydown = (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  if (!step) return;
  event.preventDefault();
  pan(...step);
};
document.getElementById("closer").onclick = () => zoom(1.6);
document.getElementById("further").onclick = () => zoom(1 / 1.6);
document.getElementById("whole").onclick = showWhole;
for (const row of document.querySelectorAll("tr[data-link]")) row.onclick = () => visit(Number(row.dataset.link));
new ResizeObserver(resize).observe(canvas);
