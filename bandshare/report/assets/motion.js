// One frame of a GraphPicture that has a Motion: where its nodes are, where they have been, and who is in range.

const TRANSMITTER = 0, RECEIVER = 1;
// Places are rounded to whole steps, which must not part two nodes that are just in range.
const ROUNDING_STEPS = 1.5;
// A frame is drawn many times while it is played, so what is slow to work out is kept.
const endsOfMotion = new WeakMap();
let lastEdges = { frame: null, edges: [] };

class MovingFrame {
  constructor(spec, index) {
    Object.assign(this, { spec, index, motion: spec.motion, frame: spec.frames[index] });
    if (!endsOfMotion.has(this.motion)) endsOfMotion.set(this.motion, unpacked(this.motion.ends, Uint16Array));
    this.ends = endsOfMotion.get(this.motion);
    this.bands = this.bandsIn(index);
    this.onAir = [...this.bands.keys()].filter((node) => this.bands[node] >= 0);
    this.transmitters = this.placesIn(index, TRANSMITTER);
  }

  bandsIn(index) { return unpacked(this.spec.frames[index].band, Int16Array); }

  placesIn(index, end) {
    const [, nodes, ends] = this.motion.ends.shape, steps = this.motion.steps;
    return this.spec.names.map((_, node) => {
      const first = 2 * ((index * nodes + node) * ends + end);
      return [this.ends[first] / steps, this.ends[first + 1] / steps];
    });
  }

  // A share `onward` of the straight way to the next frame. A node that is gone by then stays.
  places(end, onward) {
    const here = this.placesIn(this.index, end), next = this.index + 1;
    if (!onward || next === this.spec.frames.length) return here;
    const there = this.placesIn(next, end), bands = this.bandsIn(next);
    return here.map((place, node) => (bands[node] < 0 ? place : place.map((value, axis) => value + onward * (there[node][axis] - value))));
  }

  // For each band, the strides of its nodes' trails. `heads` has, for each end, the places at which they are drawn.
  trails(heads) {
    const passed = [...this.motion.trails[this.index], this.index], bands = passed.map((index) => this.bandsIn(index));
    const byBand = new Map(this.onAir.map((node) => [this.bands[node], []]));
    if (passed.length === 1) return [];
    heads.forEach((head, end) => {
      const places = [...passed.slice(0, -1).map((index) => this.placesIn(index, end)), head];
      for (const node of this.onAir) {
        for (let step = 1; step < passed.length; step++) {
          const from = places[step - 1][node], to = places[step][node], length = Math.hypot(to[0] - from[0], to[1] - from[1]);
          const wasOnAir = bands[step - 1][node] >= 0 && bands[step][node] >= 0;
          if (wasOnAir && length > 0 && length <= this.motion.longest_stride) byBand.get(this.bands[node]).push([from, to]);
        }
      }
    });
    return byBand;
  }

  inRange(one, other) {
    const here = this.transmitters[one], there = this.transmitters[other];
    const reach = this.motion.reach + ROUNDING_STEPS / this.motion.steps;
    return (here[0] - there[0]) ** 2 + (here[1] - there[1]) ** 2 <= reach * reach;
  }

  neighbours(node) { return this.onAir.filter((other) => other !== node && this.inRange(node, other)); }

  // Those that are drawn, as `edgesOf` gives them. On a map, sharing a band is no conflict.
  edges() {
    const { frame, onAir, bands } = this, every = this.motion.one_edge_in;
    if (!every) return [];
    if (lastEdges.frame === frame) return lastEdges.edges;
    const seconds = new Map(frame.second_bands), silent = new Set(frame.silent), edges = [];
    const holds = (node, band) => band !== undefined && (bands[node] === band || seconds.get(node) === band);
    for (let first = 0; first < onAir.length; first++) {
      for (let second = first + 1; second < onAir.length; second++) {
        const one = onAir[first], other = onAir[second];
        if ((one + other) % every || !this.inRange(one, other)) continue;
        const shareABand = holds(other, bands[one]) || holds(other, seconds.get(one));
        const conflict = shareABand && !this.spec.ground && !silent.has(one) && !silent.has(other);
        edges.push([one, other, Number(conflict)]);
      }
    }
    lastEdges = { frame, edges };
    return edges;
  }
}
