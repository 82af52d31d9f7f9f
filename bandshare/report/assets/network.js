// Draws one frame of a Network. Everything of one look is a single path, which keeps thousands of users quick.

function drawNetwork(spec, width, frame) {
  const svg = newSvg(`${spec.title}. ${frame.caption}`);
  const stroked = (d, stroke, thickness, more) => add(svg, "path", { d, stroke, "stroke-width": thickness, fill: "#fff", ...more });
  const key = (colour, shape) => (x, y) => {
    if (shape === STROKE) stroked(`M${at(x - 9, y)}h18`, colour, 2.2);
    else if (shape === RING) stroked(marker(0, x, y, 4.5), colour, 1.5);
    else add(svg, "path", { d: marker(shape, x, y, 5), fill: colour });
  };
  const top = drawLegend(svg, spec.legend.map(([label, colour, shape]) => [label, key(colour, shape)]), width);

  const places = spec.names.map((_, node) => spec.places.slice(2 * node, 2 * node + 2));
  const [across, up] = [0, 1].map((axis) => Math.max(...places.map((place) => place[axis])));
  const height = Math.min(width, 480), margin = 4.8 * spec.radius;
  const scale = Math.min(width / (across + margin), height / (up + margin), height), radius = Math.max(1.6, spec.radius * scale);
  const spots = places.map(([x, y]) => [width / 2 + (x - across / 2) * scale, top + height / 2 - (y - up / 2) * scale]);

  const edges = unpacked(spec.edges, Int16Array), conflicts = unpacked(frame.conflicts), lines = ["", ""];
  const rimmed = new Set();
  for (let edge = 0; 2 * edge < edges.length; edge++) {
    const one = edges[2 * edge], other = edges[2 * edge + 1], conflict = (conflicts[edge >> 3] >> (7 - (edge & 7))) & 1;
    lines[conflict] += `M${at(...spots[one])}L${at(...spots[other])}`;
    if (conflict && spec.rim) rimmed.add(one).add(other);
  }
  const weight = Math.sqrt(spec.conflict_weight), faint = { fill: "none", "stroke-opacity": weight };
  stroked(lines[0], STYLE.CLEAR_EDGE, weight, { class: "clear", ...faint });
  stroked(lines[1], STYLE.CONFLICT, 2.6 * spec.conflict_weight, { class: "conflicts", ...faint });

  for (const [node, band] of frame.second_bands) {
    stroked(marker(spec.looks[band][1], ...spots[node], radius * 2), spec.looks[band][0], radius * 0.4, { class: "second-band" });
  }
  const bands = unpacked(frame.band, Int16Array), dots = new Map();
  const rims = [...rimmed].map((node) => marker(spec.looks[bands[node]][1], ...spots[node], radius * spec.rim));
  add(svg, "path", { d: rims.join(""), fill: STYLE.CONFLICT });
  bands.forEach((band, node) => {
    const dot = band < 0 ? marker(0, ...spots[node], radius * 0.7) : marker(spec.looks[band][1], ...spots[node], radius);
    dots.set(band, (dots.get(band) ?? "") + dot);
  });
  for (const [band, d] of [...dots].sort(([one], [other]) => one - other)) {
    if (band < 0) stroked(d, STYLE.OFF_AIR_RING, Math.min(1.3, radius / 3), { "data-band": band });
    else stroked(d, "#fff", radius / 7, { fill: spec.looks[band][0], "data-band": band });
  }
  write(svg, frame.caption, width / 2, top + height + 13, { class: "caption", "text-anchor": "middle", fill: STYLE.INK, "font-weight": 600 });
  setSize(svg, width, top + height + 18);

  const halo = stroked("", STYLE.INK, 1.5, { fill: "none" });
  onHover(svg, (x, y) => {
    const [node, distance] = nearest(spots.keys(), (each) => Math.hypot(spots[each][0] - x, spots[each][1] - y));
    if (distance > radius + 14) return null;
    halo.setAttribute("d", marker(0, ...spots[node], radius + 3));
    const held = [bands[node], ...frame.second_bands.filter(([holder]) => holder === node).map(([, band]) => band)];
    const onAir = held.map((band) => (band < 0 ? ["Off the air"] : [`Band ${band}`, spec.looks[band][0]]));
    return [...spec.names[node].split("\n").map((line) => [line]), ...onAir];
  }, () => halo.removeAttribute("d"));
  return svg;
}
