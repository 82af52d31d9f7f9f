// Draws a Chart, Panels, a Heatmap or a Grid.

const WARPS = { linear: (value) => value, log: Math.log10, symlog: (value) => (value < 1 ? value : 1 + Math.log10(value)) };

// An axis fitted to its values, with about `count` ticks. `share` places a value between 0 and 1.
function fitAxis(axis, values, count) {
  const warp = WARPS[axis.scale], seen = values.filter((value) => value !== null).map(warp).filter(Number.isFinite);
  let low = axis.low === null ? seen.reduce((a, b) => Math.min(a, b), seen[0] ?? 0) : warp(axis.low);
  let high = axis.high === null ? seen.reduce((a, b) => Math.max(a, b), seen[0] ?? 1) : warp(axis.high);
  const flat = high - low <= 1e-9 * Math.abs(high), margin = flat ? Math.abs(high) * 0.05 || 1 : (high - low) * 0.06;
  if (axis.low === null) low -= margin;
  if (axis.high === null) high += margin;
  if (axis.whole && axis.high === null && axis.scale === "linear") high = Math.max(high, 1.05);
  const share = (value) => (warp(value) - low) / (high - low);
  const ticks = tickValues(axis, low, high, count).filter((value) => Math.abs(share(value) - 0.5) < 0.500001);
  const large = ticks.some((value) => value >= 1e5) && ticks.every((value) => +value.toPrecision(3) === value);
  const digits = { maximumSignificantDigits: 10, notation: large ? "compact" : "standard" };
  const label = (value) => (axis.names ? axis.names[value] : value.toLocaleString("en", digits));
  return { share, ticks: ticks.map((value) => [value, label(value)]) };
}

function tickValues(axis, low, high, count) {
  const range = (first, last, step) => Array.from({ length: Math.floor(last / step) - Math.ceil(first / step) + 1 },
    (_, index) => +((Math.ceil(first / step) + index) * step).toPrecision(12) + 0);
  if (axis.names) return range(0, axis.names.length - 1, Math.ceil(axis.names.length / (2 * count + 3)));
  if (axis.scale !== "linear") {
    const powers = range(low, high, Math.ceil((high - low) / (count + 2)));
    return powers.map((power) => (axis.scale === "log" ? +`1e${power}` : power > 0 ? 10 ** (power - 1) : power)).filter((value) => value >= 0);
  }
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  return range(low, high * (1 + 1e-12), axis.whole ? Math.max(1, step) : step);
}

// Draws the axes below `top`, and returns where values go. A panel has its own `height`, and a `left` that all share.
function drawFrame(svg, spec, xs, ys, width, top, panel = {}) {
  const height = panel.height ?? (spec.wide && width > 700 ? 310 : 250) - Math.min(top, 32); // one row of legend adds nothing
  const across = fitAxis(spec.x, xs, Math.max(3, Math.floor(width / 110))), up = fitAxis(spec.y, ys, height / 50);
  const bottom = top + height - 38, upLines = inLines(spec.y.label, bottom - top + 14);
  const left = panel.left ?? Math.max(0, ...up.ticks.map(([, label]) => widthOf(label))) + 16 + 14 * upLines.length, right = width - 16;
  const x = (value) => left + across.share(value) * (right - left), y = (value) => bottom - up.share(value) * (bottom - top);
  for (const [value, label] of up.ticks) {
    add(svg, "path", { d: `M${at(left, y(value))}H${right}`, stroke: STYLE.GRID });
    write(svg, label, left - 7, y(value) + 4, { "text-anchor": "end" });
  }
  for (const [value, label] of across.ticks) {
    add(svg, "path", { d: `M${at(x(value), bottom)}v4`, stroke: STYLE.CLEAR_EDGE });
    const text = spec.x.names ? shortened(label, (right - left) / across.ticks.length - 6) : label;
    write(svg, text, Math.min(x(value), width - widthOf(text) / 2), bottom + 17, { "text-anchor": "middle" });
  }
  add(svg, "path", { d: `M${at(left, bottom)}H${right}`, stroke: STYLE.CLEAR_EDGE });
  const acrossLines = inLines(spec.x.unlabelled ? "" : spec.x.label, right - left);
  acrossLines.forEach((line, index) => write(svg, line, (left + right) / 2, bottom + 34 + 14 * index, { "text-anchor": "middle" }));
  const turned = { "text-anchor": "middle", transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` };
  upLines.forEach((line, index) => write(svg, line, 0, 14 * index, turned));
  setSize(svg, width, top + height + 14 * (acrossLines.length - 1));
  return { x, y, left, right, top, bottom };
}

function pen(series) {
  const thickness = series.reference ? 1.2 : series.x?.length > 300 ? 1.5 : 1.8;
  const dashes = STYLE.DASHES[series.dash % STYLE.DASHES.length].map((length) => length * thickness);
  const line = { fill: "none", stroke: series.colour, "stroke-width": thickness, "stroke-linejoin": "round" };
  return dashes.length ? { ...line, "stroke-dasharray": dashes.join(" ") } : line;
}

// The indices of each stretch that has no gap in any of the columns.
function stretches(...columns) {
  const found = [[]];
  columns[0].forEach((_, index) => (columns.some((column) => column[index] === null) ? found.push([]) : found.at(-1).push(index)));
  return found.filter((stretch) => stretch.length);
}

function drawSeries(svg, series, { x, y, bottom }) {
  const point = (values) => (index) => at(x(series.x[index]), y(values[index])), known = stretches(series.x, series.y);
  const ranges = series.low && series.high ? stretches(series.x, series.low, series.high) : [];
  const places = Array.from({ length: STYLE.MARKERS_ON_A_LINE }, (_, step) => (step + series.markers_from) / STYLE.MARKERS_ON_A_LINE);
  const marked = places.map((share) => Math.floor(share * series.x.length)).filter((index) => series.y[index] != null);
  if (series.mark === "line" && !series.barred) {
    const outline = (stretch) => `M${[...stretch.map(point(series.high)), ...[...stretch].reverse().map(point(series.low))].join("L")}Z`;
    add(svg, "path", { d: ranges.map(outline).join(""), fill: series.colour, "fill-opacity": STYLE.RANGE_OPACITY });
  } else {
    const whisker = (index) => `M${point(series.low)(index)}m-3 0h6m-3 0L${point(series.high)(index)}m-3 0h6`;
    const d = ranges.flat().filter((index) => !series.barred || marked.includes(index)).map(whisker).join("");
    add(svg, "path", { d, fill: "none", stroke: series.colour, "stroke-width": series.barred ? 0.8 : 1.4 });
  }
  if (series.mark.startsWith("line")) {
    add(svg, "path", { d: known.map((stretch) => `M${stretch.map(point(series.y)).join("L")}`).join(""), ...pen(series) });
  }
  if (series.markers_from !== null) {
    const d = marked.map((index) => marker(series.shape, x(series.x[index]), y(series.y[index]), 3.8)).join("");
    add(svg, "path", { d, fill: series.colour, stroke: "#fff", "stroke-width": 0.7 });
  } else if (series.mark === "bars") {
    const bars = known.flat().map((index) => `M${point(series.y)(index)}V${bottom}`).join("");
    add(svg, "path", { d: bars, stroke: series.colour, "stroke-width": (x(1) - x(0)) * 0.8 });
  } else if (series.mark !== "line") {
    const radius = series.x.length > 100 ? 1.5 : series.x.length > 12 ? 3 : series.x.length > 1 ? 4.2 : 5.5;
    const dots = known.flat().map((index) => marker(series.shape, x(series.x[index]), y(series.y[index]), radius));
    add(svg, "path", { d: dots.join(""), fill: series.colour, stroke: "#fff", "stroke-width": radius / 5 });
  }
}

function drawKey(svg, series, x, y) {
  if (series.mark.startsWith("line")) add(svg, "path", { d: `M${at(x - 15, y)}h30`, ...pen(series) });
  if (series.mark !== "line" || series.markers_from !== null) add(svg, "path", { d: marker(series.mark === "bars" ? 1 : series.shape, x, y, 4), fill: series.colour });
}

function drawChart(spec, width, panel) {
  const svg = newSvg(spec.title);
  const top = drawLegend(svg, spec.legend.map((series) => [series.label, (x, y) => drawKey(svg, series, x, y)]), width);
  const ys = spec.series.flatMap((series) => [series.y, series.low ?? [], series.high ?? []].flat());
  const frame = drawFrame(svg, spec, spec.series.flatMap((series) => series.x), ys, width, top + 10, panel);
  const box = { x: 0, y: frame.top - 6, width: width - 1, height: frame.bottom - frame.top + 12 - 5 * spec.fitted };
  const layer = add(svg, "svg", { ...box, viewBox: Object.values(box).join(" ") }); // it clips
  for (const series of spec.series) drawSeries(layer, series, { ...frame, x: (value) => frame.x(value) + 1.5 * series.shift });
  if (spec.remark) write(svg, spec.remark, (frame.left + frame.right) / 2, (frame.top + frame.bottom) / 2, { "text-anchor": "middle", fill: STYLE.INK });
  const cursor = add(svg, "path", { stroke: STYLE.MUTED, "stroke-width": 0.7 });
  const named = spec.series.filter((series) => series.label);
  const points = named.flatMap((series) => stretches(series.x, series.y).flat().map((index) => ({ series, index })));
  onHover(svg, (x, y) => {
    const [found] = nearest(points, ({ series, index }) =>
      Math.hypot(frame.x(series.x[index]) - x, series.tips ? frame.y(series.y[index]) - y : 0));
    if (!found) return null;
    const place = found.series.x[found.index], own = found.series.tips?.[found.index];
    const where = [`${spec.x.label}: ${spec.x.names?.[Math.round(place)] ?? number(place)}`];
    cursor.setAttribute("d", `M${at(frame.x(place), frame.top)}V${frame.bottom}`);
    if (own) return [[own], where, reading(spec, found, spec.y.label)];
    return [where, ...points.filter(({ series, index }) => series.x[index] === place).map((point) => reading(spec, point))];
  }, () => cursor.removeAttribute("d"));
  return svg;
}

function drawPanels(spec, width) {
  const svg = newSvg(spec.title), left = 92;
  let top = drawLegend(svg, spec.legend.map((series) => [series.label, (x, y) => drawKey(svg, series, x, y)]), width);
  spec.charts.forEach((chart, index) => {
    for (const line of chart.title.split("\n").filter(Boolean).flatMap((each) => inLines(each, width))) {
      write(svg, line, 0, (top += 16), { fill: STYLE.INK, "font-weight": 600 });
    }
    const isLast = index === spec.charts.length - 1, x = isLast ? chart.x : { ...chart.x, unlabelled: true };
    const panel = drawChart({ ...chart, title: chart.y.label, x, legend: [] }, width, { left, height: 38 + 220 * spec.heights[index] });
    panel.prepend(add(null, "rect", { width, height: panel.getAttribute("height"), fill: "none", "pointer-events": "all" })); // for the pointer
    add(svg, "g", { transform: `translate(0 ${top})` }).append(panel);
    top += +panel.getAttribute("height") - (isLast ? 0 : 14);
  });
  setSize(svg, width, top);
  return svg;
}

function reading(spec, { series, index }, label = series.label) {
  const value = series.y[index], low = series.low?.[index] ?? value, high = series.high?.[index] ?? value;
  const range = low === high || series.filled ? "" : ` (${number(low)} to ${number(high)})`;
  return [`${label}: ${spec.y.names?.[value] ?? number(value)}${range}`, series.colour];
}

function drawHeatmap(spec, width) {
  const svg = newSvg(spec.title), [rows, columns] = spec.shades.shape, shades = unpacked(spec.shades);
  const frame = drawFrame(svg, spec, [], [], width, 30), size = { width: frame.right - frame.left, height: frame.bottom - frame.top };
  const stretched = { preserveAspectRatio: "none", style: `image-rendering: ${rows > size.height ? "auto" : "pixelated"}` };
  add(svg, "image", { href: shaded(shades, columns, rows), x: frame.left, y: frame.top, ...size, ...stretched });
  drawRamp(svg, spec.unit, [0, spec.most], width, 0);
  onHover(svg, (x, y) => {
    const across = (x - frame.left) / size.width, row = Math.floor(((frame.bottom - y) / size.height) * rows);
    if (across < 0 || across >= 1 || row < 0 || row >= rows) return null;
    const value = (shades[row * columns + Math.floor(across * columns)] / 255) * spec.most;
    const place = Math.round(spec.x.low + across * (spec.x.high - spec.x.low));
    return [[`${spec.x.label} ${number(place)}, ${spec.y.label.toLowerCase()} ${spec.y.names?.[row] ?? row}`], [`${spec.unit}: about ${number(+value.toPrecision(2))}`]];
  });
  return svg;
}

function drawGrid(spec, width) {
  const svg = newSvg(spec.title), columns = spec.x.names.length, rows = spec.y.names.length, [least, most] = spec.span;
  const outline = (index, d, stroke) => add(svg, "path", { d, stroke, fill: "none", "stroke-width": index ? 1.2 : 2.5, "stroke-dasharray": index ? "4 3" : "none" });
  const keys = spec.marks.map(([label, cells], index) => cells.length && [label, (x, y) => outline(index, `M${at(x - 9, y - 5)}h18v10h-18Z`, STYLE.INK)]);
  const top = drawLegend(svg, keys.filter(Boolean), width);
  drawRamp(svg, spec.unit, spec.span, width, top);
  const frame = drawFrame(svg, spec, [], [], width, top + 26), across = frame.x(1) - frame.x(0), up = frame.y(0) - frame.y(1);
  const shades = spec.values.map((value) => 255 * Math.min(1, Math.max(0, ((value ?? least) - least) / (most - least || 1))));
  const ink = (cell) => (shades[cell] > 153 ? "#fff" : STYLE.INK);
  const place = { x: frame.left, y: frame.top, width: across * columns, height: up * rows };
  add(svg, "image", { href: shaded(shades, columns, rows), ...place, preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  if (up > 15 && spec.texts.every((text) => widthOf(text) + 6 < across)) {
    spec.texts.forEach((text, cell) => write(svg, text, frame.x(cell % columns), frame.y(Math.floor(cell / columns)) + 4, { "text-anchor": "middle", fill: ink(cell) }));
  }
  spec.marks.forEach(([, cells], index) => cells.forEach(([row, column]) =>
    outline(index, `M${at(frame.x(column - 0.46), frame.y(row + 0.42))}h${0.92 * across}v${0.84 * up}h${-0.92 * across}Z`, ink(row * columns + column))));
  onHover(svg, (x, y) => {
    const column = Math.floor((x - frame.left) / across), row = Math.floor((frame.bottom - y) / up), index = row * columns + column;
    if (column < 0 || column >= columns || row < 0 || row >= rows || spec.values[index] === null) return null;
    const series = { y: spec.values, low: spec.low, high: spec.high };
    return [[`${spec.x.label}: ${spec.x.names[column]}`], [`${spec.y.label}: ${spec.y.names[row]}`], reading({ y: {} }, { series, index }, spec.unit)];
  });
  return svg;
}

// The key to a heat map's shades.
function drawRamp(svg, unit, span, width, top) {
  const [least, most] = span.map((end) => number(+end.toPrecision(4))), length = Math.min(120, width / 5);
  const label = `${shortened(unit, width - length - widthOf(least + most) - 24)}: ${least}`;
  const key = { x: widthOf(label) + 6, y: top + 5, width: length, height: 10 };
  write(svg, label, 0, top + 14);
  add(svg, "image", { href: shaded(Array.from({ length: 256 }, (_, shade) => shade), 256, 1), ...key, preserveAspectRatio: "none" });
  add(svg, "rect", { ...key, fill: "none", stroke: STYLE.CLEAR_EDGE });
  write(svg, most, key.x + length + 6, top + 14);
}

// Shades as an image, with the first row at the bottom.
function shaded(shades, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height }), image = new ImageData(width, height);
  const ramp = STYLE.RAMP.map((colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16)));
  shades.forEach((shade, cell) => {
    const place = (shade / 255.001) * (ramp.length - 1), below = Math.floor(place);
    const colour = ramp[below].map((part, index) => part + (place - below) * (ramp[below + 1][index] - part));
    image.data.set([...colour, 255], 4 * ((height - 1 - Math.floor(cell / width)) * width + (cell % width)));
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.toDataURL();
}
