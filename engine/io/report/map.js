// The map's state, and how the pointer, the keys and the buttons change it.

class MemoryMap {
  constructor(plan, profile, onMoment) {
    const viewport = new Viewport(plan, profile.times), canvas = byId("map");
    Object.assign(this, {plan, profile, viewport, canvas, onMoment, time: profile.peakTime});
    Object.assign(this, {matches: null, pinned: null, drag: null, paintPending: false});
    this.listen();
    this.addControls();
    this.paint();
  }

  paint() {
    this.paintPending = false;
    if (this.canvas.clientHeight > 0) // it has no size in a hidden frame
      new Painter(this.canvas, this).frame(this);
  }

  // Many events can come within one frame.
  changed() {
    this.hideHover();
    if (!this.paintPending)
      requestAnimationFrame(() => this.paintPending && this.paint());
    this.paintPending = true;
  }

  bothAxes(change) {
    [this.viewport.x, this.viewport.y].forEach(change);
    this.changed();
  }

  zoom(factor) { this.bothAxes(axis => axis.zoom(factor)); }
  reset() { this.bothAxes(axis => axis.reset()); }

  showAddresses({offset, size}) {
    this.viewport.x.reset();
    this.viewport.y.frame(offset, offset + size, 0.03);
    this.bringIntoView();
  }

  reveal(item) {
    const {viewport} = this;
    viewport.x.frame(viewport.placeOf(item.lower), viewport.placeOf(item.upper), 3);
    viewport.y.frame(item.offset, item.offset + Math.max(item.size, 1), 2);
    this.pin(item);
    this.bringIntoView();
  }

  bringIntoView() {
    this.canvas.scrollIntoView({block: "nearest"});
    this.changed();
  }

  pin(item) {
    this.pinned = item;
    byId("pinned").hidden = !item;
    byId("pinned").replaceChildren(...item ? itemCard(this.plan, item) : []);
    this.changed();
  }

  highlight(matches) {
    this.matches = matches;
    this.changed();
  }

  setMoment(time) {
    this.time = time;
    this.onMoment(time);
    this.changed();
  }

  pointOf(event) {
    const corner = this.canvas.getBoundingClientRect(), {left, right, top, bottom} = this.viewport.area;
    const x = event.clientX - corner.left, y = event.clientY - corner.top, within = x >= left && x < right;
    return {x, y, overTime: within, overAddress: y >= top && y < bottom, overStrip: within && y < top};
  }

  boxesAt({x, y, overTime, overAddress}) { return overTime && overAddress ? this.viewport.boxesAt(x, y) : []; }
  hideHover() { byId("tip").hidden = byId("outline").hidden = true; }

  // The outline is an element, so that hovering never repaints the canvas.
  outline(pixels) {
    byId("outline").hidden = !pixels;
    for (const [side, value] of Object.entries(pixels ?? {}))
      byId("outline").style[side] = `${value}px`;
  }

  hover(point) {
    const {plan, viewport, canvas} = this, boxes = this.boxesAt(point), tip = byId("tip");
    if (!point.overStrip && boxes.length === 0)
      return this.hideHover();
    tip.replaceChildren(
      ...point.overStrip ? momentCard(plan, this.profile, viewport.timeAt(point.x)) : boxCard(plan, boxes));
    tip.hidden = false;
    const beside = (at, size, room) => `${Math.max(at + 16 + size > room ? at - 16 - size : at + 16, 0)}px`;
    tip.style.left = beside(point.x, tip.offsetWidth, canvas.clientWidth);
    tip.style.top = beside(point.y, tip.offsetHeight, canvas.clientHeight);
    this.outline(boxes.length ? viewport.pixelsOfItem(boxes[0].item) : null);
  }

  dragTo(point) {
    const {drag, viewport: {x, y, area}} = this, {start, last} = drag;
    drag.moved ||= Math.hypot(point.x - start.x, point.y - start.y) > 3;
    if (!drag.moved)
      return;
    drag.last = point;
    if (drag.framing) {
      this.hideHover();
      this.outline({left: Math.min(start.x, point.x), width: Math.abs(start.x - point.x),
                    top: Math.min(start.y, point.y), height: Math.abs(start.y - point.y)});
    } else {
      x.pan((last.x - point.x) / (area.right - area.left));
      y.pan((point.y - last.y) / (area.bottom - area.top));
      this.changed();
    }
  }

  release(point) {
    const {drag: {start, moved, framing}, viewport} = this, {x, y} = viewport;
    this.drag = null;
    if (moved && framing) {
      x.frame(x.valueAt(Math.min(start.x, point.x)), x.valueAt(Math.max(start.x, point.x)));
      y.frame(y.valueAt(Math.max(start.y, point.y)), y.valueAt(Math.min(start.y, point.y)));
      this.changed();
    } else if (!moved && point.overStrip)
      this.setMoment(viewport.timeAt(point.x));
    else if (!moved)
      this.pin(this.boxesAt(point)[0]?.item ?? null);
  }

  // Beside the map, only the axis that runs there zooms. With nothing left to zoom out of, the page scrolls.
  wheel(event) {
    const point = this.pointOf(event), {x, y} = this.viewport;
    const pixels = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
    const axes = [point.overTime && [x, point.x], point.overAddress && [y, point.y]].filter(Boolean);
    if (axes.every(([axis]) => pixels > 0 && axis.whole))
      return;
    event.preventDefault();
    axes.forEach(([axis, pixel]) => axis.zoom(2 ** (-pixels / 240), axis.valueAt(pixel)));
    this.changed();
  }

  key(event) {
    const {x, y} = this.viewport, action = {
      "ArrowLeft": () => x.pan(-0.2), "ArrowRight": () => x.pan(0.2), "ArrowDown": () => y.pan(-0.2),
      "ArrowUp": () => y.pan(0.2), "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(0.5),
      "0": () => this.reset(), "Escape": () => this.pin(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    action();
    this.changed();
  }

  listen() {
    const {canvas} = this;
    canvas.onpointerdown = event => {
      const start = this.pointOf(event);
      this.drag = event.button === 0 ? {start, last: start, framing: event.shiftKey, moved: false} : null;
    };
    canvas.onpointermove = event => this.drag || this.hover(this.pointOf(event));
    canvas.onpointerleave = () => this.hideHover();
    canvas.ondblclick = () => this.reset();
    canvas.onkeydown = event => this.key(event);
    canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
    // On the window, since a drag may leave the canvas.
    addEventListener("pointermove", event => this.drag && this.dragTo(this.pointOf(event)));
    addEventListener("pointerup", event => this.drag && this.release(this.pointOf(event)));
    addEventListener("pointercancel", () => this.drag = null);
    new ResizeObserver(() => canvas.width === Math.round(canvas.clientWidth * devicePixelRatio) &&
      canvas.height === Math.round(canvas.clientHeight * devicePixelRatio) || this.changed()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.paint();
  }

  addControls() {
    const {plan, viewport} = this, used = new Set(plan.boxes.map(box => box.colour));
    byId("zoom-in").onclick = () => this.zoom(2);
    byId("zoom-out").onclick = () => this.zoom(0.5);
    byId("reset").onclick = () => this.reset();
    byId("spacing").hidden = plan.isGraph;
    byId("even").checked = viewport.even;
    byId("even").onchange = event => {
      viewport.setEven(event.target.checked);
      this.paint();
    };
    byId("regions").append(...plan.regions.map(region =>
      element("button", {onclick: () => this.showAddresses(region)}, `${region.name} ${humanBytes(region.size)}`)));
    byId("legend").append(...plan.legend.filter(([colour]) => used.has(colour))
      .map(([colour, meaning]) => element("span", {}, swatch(colour), meaning)));
  }
}
