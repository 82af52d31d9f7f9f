// Puts the figures into their cards, and keeps a live page fresh.

const REFRESH_MS = 1000, PLAY_MS = 8000, NARROWEST = 240;
// Moving users are played so slowly that they take this long to cross the picture, unless a frame would last too long.
const CROSSING_MS = 4000, LONGEST_FRAME_MS = 1200;
let data = readData(document);

class Card {
  constructor(element) {
    Object.assign(this, { element, plot: element.querySelector(".plot"), slider: element.querySelector("input") });
    this.round = Infinity; // the slider follows the last round until it is moved
    this.onward = 0; // while playing: the share of the way to the next frame
    element.querySelector(".save").onclick = () => this.save();
    if (this.slider) {
      [this.button, this.zoomOut] = element.querySelectorAll(".player button");
      this.zoomOut.onclick = () => this.look(null);
      this.button.onclick = () => (this.timer ? this.pause() : this.play());
      this.slider.oninput = () => {
        const index = +this.slider.value;
        this.pause();
        this.seek(index);
      };
    }
    this.draw();
  }

  get spec() { return data.figures[this.element.id]; }

  draw() {
    const spec = this.spec, width = Math.max(NARROWEST, (this.width = this.plot.clientWidth));
    if (!this.slider) return this.plot.replaceChildren({ Chart: drawChart, Panels: drawPanels, Heatmap: drawHeatmap, Grid: drawGrid }[spec.kind](spec, width));
    const index = spec.frames.findLastIndex((frame) => frame.round <= this.round);
    Object.assign(this.slider, { max: spec.frames.length - 1, value: index, ariaValueText: spec.frames[index].caption });
    this.plot.replaceChildren(drawNetwork(spec, width, index, this.onward, this.view, (view) => this.look(view)));
  }

  look(view) {
    this.view = view;
    this.zoomOut.hidden = !view;
    hideTip();
    this.draw();
  }

  seek(index) {
    this.round = index < this.spec.frames.length - 1 ? this.spec.frames[index].round : Infinity;
    this.draw();
  }

  play() {
    if (this.round === Infinity) this.seek(0);
    this.button.textContent = "Pause";
    let before;
    const step = (now) => {
      const index = +this.slider.value, onward = this.onward + (now - (before ?? now)) / this.duration(index);
      before = now;
      this.onward = onward % 1;
      if (onward >= 1) this.seek(index + 1);
      else if (this.spec.motion) this.draw();
      if (this.round === Infinity) this.pause();
      else this.timer = requestAnimationFrame(step);
    };
    this.timer = requestAnimationFrame(step);
  }

  // Of a frame that is played, in milliseconds.
  duration(index) {
    const { frames, motion } = this.spec, usual = Math.min(250, Math.max(40, PLAY_MS / frames.length));
    const rounds = (frames[index + 1] ?? frames[index]).round - frames[index].round;
    return motion ? Math.max(usual, Math.min(LONGEST_FRAME_MS, CROSSING_MS * motion.speed * rounds)) : usual;
  }

  pause() {
    if (!this.timer) return;
    this.timer = cancelAnimationFrame(this.timer);
    this.button.textContent = "Play";
    this.onward = 0;
    this.draw();
  }

  save() {
    const svg = this.plot.firstChild.cloneNode(true);
    svg.prepend(add(null, "rect", { width: "100%", height: "100%", fill: "#fff" }));
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${this.element.id}.svg` }).click();
  }
}

const newCards = () => [...document.querySelectorAll("figure")].map((element) => new Card(element));
let cards = newCards();
const refit = () => cards.filter((card) => card.width !== card.plot.clientWidth).forEach((card) => card.draw());
refit(); // drawing may have brought a scroll bar
addEventListener("resize", refit);
addEventListener("scroll", hideTip);
addEventListener("pointerover", (event) => event.target.closest?.(".plot") || hideTip());

// Cards that are still there are kept, so that a slider stays in the hand that holds it.
function take(page) {
  const outline = (from) => JSON.stringify([from.title.split(" · ")[0], ...[...from.querySelectorAll("figure")].map((each) => each.id)]);
  const same = outline(page) === outline(document);
  [data, document.title] = [readData(page), page.title];
  if (same) {
    const texts = page.querySelectorAll("[data-text]");
    document.querySelectorAll("[data-text]").forEach((old, index) => old.replaceWith(texts[index]));
    cards.forEach((card) => card.draw());
  } else {
    cards.forEach((card) => card.pause());
    document.querySelector("main").replaceWith(page.querySelector("main"));
    cards = newCards();
  }
}

async function refresh(seen) {
  try {
    if (!document.hidden) {
      const response = await fetch(location.pathname, { cache: "no-store", headers: seen ? { "If-None-Match": seen } : {} });
      if (response.status === 200) take(new DOMParser().parseFromString(await response.text(), "text/html"));
      seen = response.headers.get("ETag");
      document.getElementById("status").textContent = "";
    }
  } catch {
    document.getElementById("status").textContent = "The server has gone. This is the last that it sent.";
  }
  if (data.refreshes) setTimeout(refresh, REFRESH_MS, seen);
}
if (data.refreshes) setTimeout(refresh, REFRESH_MS);
