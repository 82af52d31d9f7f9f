// Draws one frame of a GraphPicture. Everything of one look is a single path, which keeps thousands of users quick.

// With more users in view, a power is shown only for the user who is pointed at.
const MOST_LABELLED = 40;

// It stops `shortBy` radii before its target.
function arrow([x, y], [toX, toY], radius, shortBy) {
  const angle = Math.atan2(toY - y, toX - x), [cos, sin] = [Math.cos(angle) * radius, Math.sin(angle) * radius];
  const back = (along, aside) => at(toX - along * cos - aside * sin, toY - along * sin + aside * cos);
  return `M${at(x, y)}L${back(shortBy, 0)}M${back(shortBy + 1.4, 0.55)}L${back(shortBy, 0)}L${back(shortBy + 1.4, -0.55)}`;
}

// A map's axes around the box, whose middle is at `centre`.
function drawMetres(svg, ground, centre, scale, { left, top, width, height }) {
  const [across, up] = [[ground.x, width], [ground.y, height]].map(([axis, length], index) => {
    const [low, high] = [-1, 1].map((side) => axis.low + (centre[index] + (side * length) / 2 / scale) * ground.metres);
    return fitAxis({ ...axis, low, high }, [], Math.max(2, length / 90));
  });
  const bottom = top + height, grid = (d) => add(svg, "path", { d, stroke: STYLE.GRID, fill: "none" });
  for (const [value, label] of across.ticks) {
    const x = left + across.share(value) * width;
    grid(`M${at(x, top)}V${bottom}`);
    write(svg, label, Math.min(x, left + width - widthOf(label) / 2), bottom + 15, { "text-anchor": "middle" });
  }
  for (const [value, label] of up.ticks) {
    const y = bottom - up.share(value) * height;
    grid(`M${at(left, y)}h${width}`);
    write(svg, label, left - 5, y + 4, { "text-anchor": "end" });
  }
  add(svg, "path", { d: `M${at(left, top)}V${bottom}h${width}`, stroke: STYLE.CLEAR_EDGE, fill: "none" });
  write(svg, ground.x.label, left + width / 2, bottom + 31, { "text-anchor": "middle" });
  write(svg, ground.y.label, 0, 0, { "text-anchor": "middle", transform: `translate(11 ${top + height / 2}) rotate(-90)` });
}

// A marker's label stands above it to the right, or to the left where the box would cut it off.
function writeBeside(parent, text, [x, y], radius, { left, top, width, height }) {
  if (x < left || x > left + width || y < top || y > top + height) return;
  const length = widthOf(text), gap = 1.6 * radius;
  const start = x + gap + length <= left + width ? x + gap : Math.max(left, x - gap - length);
  write(parent, text, start, Math.max(y - radius, top + FONT_SIZE), { class: "setting", fill: STYLE.INK });
}

// Each as its two nodes, and 1 for a conflict or else 0.
function* edgesOf(spec, frame) {
  const nodes = unpacked(spec.edges, Int16Array), conflicts = unpacked(frame.conflicts);
  for (let edge = 0; 2 * edge < nodes.length; edge++) {
    yield [nodes[2 * edge], nodes[2 * edge + 1], (conflicts[edge >> 3] >> (7 - (edge & 7))) & 1];
  }
}

// `view` is null for the whole graph, or a centre and a zoom. A double click hands a closer one to `look`.
// Moving users are drawn `onward` of the way to the next frame.
function drawNetwork(spec, fullWidth, index, onward, view, look) {
  const frame = spec.frames[index], moving = spec.motion && new MovingFrame(spec, index);
  const svg = newSvg(`${spec.title}. ${frame.caption}`);
  const ground = spec.ground, left = ground ? 70 : 0, width = fullWidth - left, below = ground ? 38 : 0;
  let layer = svg;
  const stroked = (d, stroke, thickness, more) => add(layer, "path", { d, stroke, "stroke-width": thickness, fill: "#fff", ...more });
  const key = (colour, shape) => (x, y) => {
    if (shape === STROKE) stroked(`M${at(x - 9, y)}h18`, colour, 2.2);
    else if (shape === ARROW) stroked(arrow([x - 9, y], [x + 9, y], 5, 0), colour, 1.3, { fill: "none" });
    else if (shape === DOT) add(svg, "path", { d: marker(0, x, y, 2.5), fill: colour });
    else if (shape === BOX) stroked(marker(1, x, y, 6), colour, 1.2);
    else if (shape === RING) stroked(marker(0, x, y, 4.5), colour, 1.5);
    else add(svg, "path", { d: marker(shape, x, y, 5), fill: colour });
  };
  const top = drawLegend(svg, spec.legend.map(([label, colour, shape]) => [label, key(colour, shape)]), fullWidth);

  const pairs = (flat) => spec.names.map((_, node) => flat.slice(2 * node, 2 * node + 2));
  const bands = unpacked(frame.band, Int16Array), hasPlace = (node) => !moving || bands[node] >= 0;
  const places = moving ? moving.places(TRANSMITTER, onward) : pairs(spec.places);
  const ends = ground && (moving ? moving.places(RECEIVER, onward) : pairs(ground.receivers));
  const [across, up] = spec.corner;
  const widestCrowd = Math.max(0, ...(ground?.crowds ?? []).map(([, size]) => size));
  const height = Math.min(width, 480), margin = Math.max(4.8 * spec.radius, ground ? 0.06 : 0, 2.2 * widestCrowd * spec.radius);
  const whole = Math.min(width / (across + margin), height / (up + margin), height);
  const { centre, zoom } = view ?? { centre: [across / 2, up / 2], zoom: 1 }, scale = whole * zoom;
  const radius = Math.max(1.7, spec.radius * whole, Math.min(7, spec.radius * whole * zoom ** 0.5));
  const onPage = ([x, y]) => [left + width / 2 + (x - centre[0]) * scale, top + height / 2 - (y - centre[1]) * scale];
  const centres = places.map(onPage);
  const spots = ground ? pairs(ground.steps).map(([x, y], node) => [centres[node][0] + x * radius, centres[node][1] - y * radius]) : centres;
  const receivers = ground ? ends.map(onPage) : spots;
  if (ground) drawMetres(svg, ground, centre, scale, { left, top, width, height });
  svg.ondblclick = (event) => {
    const [x, y] = pointerIn(svg, event);
    look({ centre: [centre[0] + (x - left - width / 2) / scale, centre[1] - (y - top - height / 2) / scale], zoom: Math.min(3 * zoom, 729) });
  };
  layer = add(svg, "svg", { x: left, y: top, width, height, viewBox: `${left} ${top} ${width} ${height}` }); // it clips

  const stars = spec.primaries.map((primary) => onPage(primary.place));
  spec.primaries.forEach(({ reach, band }, index) => {
    const colour = spec.looks[band][0];
    stroked(marker(0, ...stars[index], reach * scale), colour, 1, { class: "reach", fill: colour, "fill-opacity": 0.1, "stroke-dasharray": "5 3" });
  });

  for (const [band, strides] of moving ? moving.trails(ground ? [places, ends] : [places]) : []) {
    const d = strides.map((stride) => `M${stride.map((place) => at(...onPage(place))).join("L")}`).join("");
    stroked(d, spec.looks[band][0], radius * 0.55, { class: "trails", fill: "none", opacity: STYLE.TRAIL_OPACITY, "stroke-linecap": "round" });
  }

  // On a map, an edge joins two places, and not the markers that are fanned out around them.
  const edgeLine = (one, other) => `M${at(...centres[one])}L${at(...centres[other])}`;
  const rimmed = new Set(frame.victims), silent = new Set(frame.silent), lines = ["", ""];
  for (const [one, other, conflict] of moving ? moving.edges() : edgesOf(spec, frame)) {
    lines[conflict] += edgeLine(one, other);
    if (conflict && spec.rim) rimmed.add(one).add(other);
  }
  const weight = Math.sqrt(Math.min(1, spec.conflict_weight * zoom)), faint = { fill: "none", "stroke-opacity": weight };
  stroked(lines[0], STYLE.CLEAR_EDGE, weight, { class: "clear", ...faint });
  stroked(lines[1], STYLE.CONFLICT, 2.4 * weight ** 2, { class: "conflicts", ...faint });

  if (ground) {
    const circles = ground.crowds.filter(([node]) => hasPlace(node)).map(([node, size]) => marker(0, ...centres[node], size * radius));
    stroked(circles.join(""), STYLE.CLEAR_EDGE, 1, { class: "crowds", fill: "none" });
    const stations = receivers.map((receiver) => [receiver]), offsets = ground.station_offsets;
    ground.station_nodes.forEach((node, index) => stations[node].push(onPage(places[node].map((value, axis) => value + offsets[2 * index + axis]))));
    for (const band of new Set(bands.filter((each) => each >= 0))) {
      const link = (node) => stations[node].map((end) => `M${at(...spots[node])}L${at(...end)}${marker(0, ...end, radius * 0.35)}`).join("");
      const d = [...bands.keys()].filter((node) => bands[node] === band).map(link).join("");
      stroked(d, spec.looks[band][0], radius / 4, { class: "links", fill: spec.looks[band][0] });
    }
  }
  const flat = unpacked(frame.hurts, Int16Array), hurts = Array.from({ length: flat.length / 2 }, (_, index) => flat.slice(2 * index, 2 * index + 2));
  const arrows = hurts.map(([source, victim]) => arrow(spots[source], receivers[victim], radius, ground ? 0.6 : 1.5));
  if (arrows.length) stroked(arrows.join(""), STYLE.CONFLICT, 1.3 * weight ** 2, { class: "hurts", ...faint });

  for (const [node, band] of frame.second_bands) {
    stroked(marker(spec.looks[band][1], ...spots[node], radius * 2), spec.looks[band][0], radius * 0.4, { class: "second-band" });
  }
  const dots = new Map();
  const rims = [...rimmed].map((node) => marker(spec.looks[bands[node]][1], ...spots[node], radius * spec.rim));
  add(layer, "path", { d: rims.join(""), fill: STYLE.CONFLICT });
  bands.forEach((band, node) => {
    if (!hasPlace(node)) return;
    const dot = band < 0 ? marker(0, ...spots[node], radius * 0.7) : marker(spec.looks[band][1], ...spots[node], radius);
    if (silent.has(node)) stroked(dot, spec.looks[band][0], radius / 4, { class: "silent" });
    else dots.set(band, (dots.get(band) ?? "") + dot);
  });
  for (const [band, d] of [...dots].sort(([one], [other]) => one - other)) {
    if (band < 0) stroked(d, STYLE.OFF_AIR_RING, Math.min(1.3, radius / 3), { "data-band": band });
    else stroked(d, "#fff", radius / 7, { fill: spec.looks[band][0], "data-band": band });
  }
  const settingOf = unpacked(frame.setting_of, Int16Array);
  const setting = (node) => (settingOf.length && bands[node] >= 0 && !silent.has(node) ? frame.settings[settingOf[node]] : "");
  const isCrowded = ground?.crowds.length > 0;  // labels at a shared transmitter would cover each other
  if (settingOf.length * (isCrowded ? 4 : 1) <= MOST_LABELLED * zoom ** 2) {
    const labelled = isCrowded ? receivers : spots;
    labelled.forEach((spot, node) => setting(node) && writeBeside(layer, setting(node), spot, radius, { left, top, width, height }));
  }
  stroked(spec.fixed.filter(hasPlace).map((node) => marker(1, ...spots[node], 2 * radius)).join(""), STYLE.INK, 1.1, { class: "fixed", fill: "none" });
  spec.primaries.forEach(({ band }, index) => stroked(marker(STAR, ...stars[index], 9), STYLE.INK, 0.8, { class: "primary", fill: spec.looks[band][0] }));
  write(svg, frame.caption, fullWidth / 2, top + height + below + 13, { class: "caption", "text-anchor": "middle", fill: STYLE.INK, "font-weight": 600 });
  setSize(svg, fullWidth, top + height + below + 18);

  const halo = stroked("", STYLE.INK, 1.5, { fill: "none" });
  const hearing = stroked("", STYLE.MUTED, 0.8, { class: "in-range", fill: "none" });
  const listed = (label, nodes) => {
    const names = nodes.map((node) => spec.names[node].split("\n")[0]);
    return names.length ? [[`${label} ${names.slice(0, 6).join(", ")}${names.length > 6 ? ` and ${names.length - 6} more` : ""}`]] : [];
  };
  onHover(svg, (x, y) => {
    const star = stars.findIndex(([starX, starY]) => Math.hypot(starX - x, starY - y) < 10);
    if (star >= 0) return spec.primaries[star].tip.split("\n").map((line) => [line]);
    const [node, distance] = nearest([...spots.keys()].filter(hasPlace), (each) => Math.hypot(spots[each][0] - x, spots[each][1] - y));
    if (distance > radius + 14) return null;
    halo.setAttribute("d", marker(0, ...spots[node], radius + 3));
    const held = [bands[node], ...frame.second_bands.filter(([holder]) => holder === node).map(([, band]) => band)];
    const onAir = held.map((band) => (band < 0 ? [spec.absent] : [spec.band_names[band], spec.looks[band][0]]));
    const neighbours = moving ? moving.neighbours(node) : [];
    hearing.setAttribute("d", neighbours.map((other) => edgeLine(node, other)).join(""));
    const others = (label, mine) => listed(label, hurts.filter((pair) => pair[mine] === node).map((pair) => pair[1 - mine]));
    const harm = [...(silent.has(node) ? [["Silent"]] : []), ...others("Interferes with", 0), ...others("Disturbed by", 1)];
    return [...spec.names[node].split("\n").map((line) => [line]), ...onAir, ...(setting(node) ? [[setting(node)]] : []), ...listed("In range of", neighbours), ...harm];
  }, () => [halo, hearing].forEach((path) => path.removeAttribute("d")));
  return svg;
}
