// The map's state, and how the pointer, the keys and the buttons change it.

const LEAST_FRAME = 8; // pixels; along an axis where a frame is thinner, it does not zoom

class MemoryMap {
  // `onPlan` and `onMoment` tell the rest of the page of a change.
  constructor(onPlan, onMoment) {
    Object.assign(this, {onPlan, onMoment, canvas: byId("map"), plan: null, matches: null, pinned: null, drag: null});
    this.paintPending = false;
    this.listen();
  }

  // Each plan keeps its own zoom.
  show(plan) {
    if (plan === this.plan)
      return;
    const profile = plan.profile ??= profileOf(plan), viewport = plan.viewport ??= new Viewport(plan, profile.times);
    Object.assign(this, {plan, profile, viewport, time: plan.fullest});
    this.pin(null);
    this.showControls();
    this.onPlan(plan);
    this.onMoment();
    this.paint();
  }

  paint() {
    this.paintPending = false;
    this.canvas.style.touchAction = this.viewport.y.whole ? "pan-y" : "none"; // a finger must be able to get past it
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

  reset() { this.bothAxes(axis => axis.reset()); }

  zoom(factor) {
    const {x, y} = this.viewport, aim = factor > 1 ? this.viewport.aim(this.pinned) : null;
    this.bothAxes(axis => axis.zoom(factor));
    if (aim)
      [x, y].forEach((axis, i) => axis.show(aim[i] - axis.span / 2, axis.span));
  }

  showAddresses({offset, size}) {
    this.viewport.x.reset();
    this.viewport.y.frame(offset, offset + size, 0.03);
    this.bringIntoView();
  }

  showTimes({lower, upper}) {
    this.viewport.y.reset();
    this.viewport.x.frame(lower, upper, 0.03);
    this.bringIntoView();
  }

  // An unplaced tensor has only a card.
  reveal(item) {
    if (item.plan) {
      this.show(item.plan);
      const {viewport} = this, {lower, upper, offset, size} = hullOf(extentsOf(item));
      viewport.x.frame(viewport.placeOf(lower), viewport.placeOf(upper), item.rows ? 0.1 : 3);
      viewport.y.frame(offset, offset + Math.max(size, 1), item.rows ? 0.1 : 2);
    }
    this.pin(item);
    this.bringIntoView();
  }

  bringIntoView() {
    byId("view").scrollIntoView({block: "nearest"});
    this.changed();
  }

  pin(item, content = item && itemCard(item)) {
    this.pinned = item;
    byId("pinned").hidden = !item;
    fill(byId("pinned"), content);
    this.changed();
  }

  highlight(matches) {
    this.matches = matches;
    this.changed();
  }

  setMoment(time) {
    this.time = time;
    this.onMoment();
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
    fill(tip, point.overStrip ? momentCard(plan, viewport.timeAt(point.x)) : boxCard(plan, boxes));
    tip.hidden = false;
    const beside = (at, size, room) => `${Math.max(at + 16 + size > room ? at - 16 - size : at + 16, 0)}px`;
    tip.style.left = beside(point.x, tip.offsetWidth, canvas.clientWidth);
    tip.style.top = beside(point.y, tip.offsetHeight, canvas.clientHeight);
    this.outline(boxes.length ? viewport.pixelsOfItem(boxes[0].item.rows ? boxes[0] : boxes[0].item) : null);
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
    Object.assign(this, {drag: null, dragged: moved});
    if (moved && framing) {
      for (const [axis, ends] of [[x, [start.x, point.x]], [y, [start.y, point.y]]])
        if (Math.abs(ends[0] - ends[1]) >= LEAST_FRAME)
          axis.frame(...ends.map(pixel => axis.valueAt(pixel)).sort((a, b) => a - b));
      this.changed();
    }
  }

  // A double click begins as a click, whose effect it takes back.
  click(event) {
    const point = this.pointOf(event);
    if (this.dragged || event.detail > 1)
      return;
    this.beforeClick = {pinned: this.pinned, time: this.time};
    const boxes = this.boxesAt(point);
    if (point.overStrip)
      this.setMoment(this.viewport.timeAt(point.x));
    else
      this.pin(boxes[0]?.item ?? null, boxes.length > 0 && boxCard(this.plan, boxes));
  }

  doubleClick() {
    const {pinned, time} = this.beforeClick ?? this;
    this.pin(pinned);
    this.setMoment(time);
    this.reset();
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

  // Keys work wherever the focus is, while the map is in the window. With nothing to pan, up and down scroll the page.
  key(event) {
    const {top, bottom} = this.canvas.getBoundingClientRect();
    const zooms = ["+", "=", "-"].includes(event.key); // while the map is out of sight, other keys belong to the page
    if (event.target.type === "search" || !zooms && (bottom < 0 || top > innerHeight))
      return;
    const {x, y} = this.viewport, action = {
      "ArrowLeft": () => x.pan(-0.2), "ArrowRight": () => x.pan(0.2), "ArrowDown": !y.whole && (() => y.pan(-0.2)),
      "ArrowUp": !y.whole && (() => y.pan(0.2)), "+": () => this.zoom(2), "=": () => this.zoom(2),
      "-": () => this.zoom(0.5), "0": () => this.reset(), "Escape": () => this.pin(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    if (zooms)
      this.canvas.scrollIntoView({block: "nearest"});
    action();
    this.changed();
  }

  listen() {
    const {canvas} = this;
    canvas.onpointerdown = event => {
      const start = this.pointOf(event);
      this.drag = event.button === 0 ? {start, last: start, framing: event.shiftKey, moved: false} : null;
    };
    canvas.onpointermove = event => this.drag || event.pointerType === "touch" || this.hover(this.pointOf(event));
    canvas.onpointerleave = () => this.hideHover();
    canvas.onclick = event => this.click(event);
    canvas.ondblclick = () => this.doubleClick();
    addEventListener("keydown", event => this.key(event));
    canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
    // On the window, since a drag may leave the canvas.
    addEventListener("pointermove", event => this.drag && this.dragTo(this.pointOf(event)));
    addEventListener("pointerup", event => this.drag && this.release(this.pointOf(event)));
    addEventListener("pointercancel", () => this.drag = null);
    new ResizeObserver(() => canvas.width === Math.round(canvas.clientWidth * devicePixelRatio) &&
      canvas.height === Math.round(canvas.clientHeight * devicePixelRatio) || this.changed()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.paint();
    byId("zoom-in").onclick = () => this.zoom(2);
    byId("zoom-out").onclick = () => this.zoom(0.5);
    byId("reset").onclick = () => this.reset();
    byId("even").onchange = event => {
      this.viewport.setEven(event.target.checked);
      this.paint();
    };
  }

  showControls() {
    const {plan, viewport} = this, used = new Set(plan.boxes.map(box => box.colour));
    byId("spacing").hidden = plan.isGraph;
    byId("even").checked = viewport.even;
    fill(byId("regions"), plan.regions.map(region =>
      element("button", {onclick: () => this.showAddresses(region)}, `${region.name} ${humanBytes(region.size)}`)));
    const legend = plan.legend.filter(([colour]) => used.has(colour));
    fill(byId("legend"), [...new Set(legend.map(([, meaning]) => meaning))].map(wanted => element("span", {},
      legend.filter(([, meaning]) => meaning === wanted).map(([colour]) => swatch(colour)), wanted)));
  }
}
