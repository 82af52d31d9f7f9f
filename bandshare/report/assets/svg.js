// What every figure is made of. Looks are attributes, not CSS, so that a saved SVG stands alone.

// Floats come as bytes, and become a list with null for a gap.
function revived(_, value) {
  if (value?.floats === undefined) return value;
  const numbers = unpacked({ bytes: value.floats }, value.size === 4 ? Float32Array : Float64Array);
  return Array.from(numbers, (each) => (Number.isFinite(each) ? each : null));
}

const readData = (page) => JSON.parse(page.getElementById("data").textContent, revived);
const STYLE = readData(document).style;
const FONT = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, 'Liberation Sans', Arial, sans-serif";
const FONT_SIZE = 12;
const RING = -1, STROKE = -2, ARROW = -3, DOT = -4, BOX = -5, STAR = -6;

function add(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  parent?.append(element);
  return element;
}

function newSvg(title) {
  return add(null, "svg", { role: "img", "aria-label": printable(title), "font-family": FONT, "font-size": FONT_SIZE });
}

function setSize(svg, width, height) {
  for (const [name, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) {
    svg.setAttribute(name, value);
  }
}

const printable = (text) => text.replace(/[\x00-\x1f]/g, " ");

function write(parent, text, x, y, attributes = {}) {
  add(parent, "text", { x, y, fill: STYLE.MUTED, ...attributes }).textContent = printable(text);
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_SIZE}px ${FONT}`;
const widthOf = (text) => ruler.measureText(text).width;

function shortened(text, room) {
  if (widthOf(text) <= room) return text;
  const letters = [...text].slice(0, 400);
  while (letters.length > 1 && widthOf(letters.join("") + "…") > room) letters.pop();
  return letters.join("") + "…";
}

// In one line, or else in two that break before the unit or near the middle.
function inLines(text, room) {
  if (widthOf(text) <= room) return [text];
  const unit = text.lastIndexOf(" ("), fits = unit > 0 && widthOf(text.slice(0, unit)) <= room;
  const cut = fits ? unit : text.indexOf(" ", text.length / 2 - 3);
  return (cut > 0 ? [text.slice(0, cut), text.slice(cut + 1)] : [text]).map((line) => shortened(line, room));
}

const at = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const number = (value) => value.toLocaleString("en", Math.abs(value) < 1e4 ? { maximumSignificantDigits: 5 } : { maximumFractionDigits: 0 });

function unpacked(array, Type = Uint8Array) {
  const letters = atob(array.bytes), bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Type(bytes.buffer);
}

function marker(shape, x, y, radius) {
  const corners = shape === STAR ? STYLE.STAR : STYLE.SHAPES[shape % STYLE.SHAPES.length], r = +radius.toFixed(1);
  if (!corners.length) return `M${at(x - r, y)}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return `M${corners.map(([across, up]) => at(x + across * radius, y - up * radius)).join("L")}Z`;
}

// Entries are [label, draw(x, y)]. Returns the height that they take.
function drawLegend(svg, entries, width) {
  let x = 0, y = 10;
  for (const [label, draw] of entries) {
    const text = shortened(label, width - 40), room = widthOf(text) + 36;
    if (x && x + room > width) [x, y] = [0, y + 19];
    draw(x + 15, y);
    write(svg, text, x + 35, y + 4, { fill: STYLE.INK });
    x += room + 14;
  }
  return entries.length ? y + 12 : 0;
}

const hideTip = () => { document.getElementById("tip").hidden = true; };

function pointerIn(svg, event) {
  const box = svg.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// `describe(x, y)` gives the tip's lines, each as [text, colour], or nothing.
function onHover(svg, describe, leave = () => {}) {
  const tip = document.getElementById("tip");
  svg.onpointerleave = (event) => {
    if (event?.pointerType === "touch") return; // a finger leaves as soon as it has pointed
    hideTip();
    leave();
  };
  svg.onpointermove = svg.onpointerdown = (event) => {
    const lines = describe(...pointerIn(svg, event));
    if (!lines) return svg.onpointerleave();
    tip.replaceChildren(...lines.map(([text, colour]) => {
      const line = document.createElement("div");
      if (colour) line.appendChild(document.createElement("i")).style.background = colour;
      line.append(text);
      return line;
    }));
    tip.hidden = false;
    const fitsRight = event.clientX + 28 + tip.offsetWidth < innerWidth;
    tip.style.left = `${Math.max(4, event.clientX + (fitsRight ? 14 : -14 - tip.offsetWidth))}px`;
    tip.style.top = `${Math.max(4, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4))}px`;
  };
}

function nearest(items, distance) {
  let best = null, least = Infinity;
  for (const item of items) {
    const far = distance(item);
    if (far < least) [best, least] = [item, far];
  }
  return [best, least];
}
