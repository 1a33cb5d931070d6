// Draws one frame: the strip of live bytes, the map under it, and what stands in their margins.

const STRIP = {top: 20, bottom: 62}, LANES = {top: 68, pitch: 20, room: 120}, MOST_WAITS_DRAWN = 300;

class Painter {
  constructor(canvas, {plan, profile, viewport}) {
    const {clientWidth: width, clientHeight: height} = canvas, style = getComputedStyle(canvas), colours = {};
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d"), colour = name => colours[name] ??= style.getPropertyValue(`--${name}`);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${colour("sans")}`;
    pen.textBaseline = "middle";
    const lanes = plan.graph?.lanes ?? [], pitch = Math.min(LANES.pitch, LANES.room / lanes.length);
    const top = Math.round(STRIP.bottom + 12 + lanes.length * pitch), bottom = height - 26;
    const ticks = addressTicks(viewport.y, (bottom - top) / 40);
    const left = Math.max(64, Math.ceil(mostOf(ticks, tick => pen.measureText(tick.label).width)) + 12);
    viewport.fit({left, right: width - (plan.regions.length ? 110 : plan.segments.length ? 58 : 8), top, bottom});
    Object.assign(this, {plan, profile, viewport, pen, colour, ticks, width, lanes, pitch}, viewport.area);
  }

  fill(colour, left, top, width, height, alpha = 1) {
    Object.assign(this.pen, {fillStyle: this.colour(colour), globalAlpha: alpha});
    this.pen.fillRect(left, top, width, height);
    this.pen.globalAlpha = 1;
  }

  text(colour, text, x, y, textAlign = "left") {
    Object.assign(this.pen, {fillStyle: this.colour(colour), textAlign});
    this.pen.fillText(text, x, y);
  }

  line(colour, dashes, x0, y0, x1, y1, lineWidth = 1) {
    const {pen} = this;
    Object.assign(pen, {strokeStyle: this.colour(colour), lineWidth});
    pen.setLineDash(dashes);
    pen.beginPath();
    pen.moveTo(Math.floor(x0) + 0.5, Math.floor(y0) + 0.5);
    pen.lineTo(Math.floor(x1) + 0.5, Math.floor(y1) + 0.5);
    pen.stroke();
  }

  tag(colour, text, x, y, atRight) {
    const width = this.pen.measureText(text).width + 12, left = atRight ? x - width : x;
    this.fill(colour, left, y - 8, width, 16);
    this.text("card", text, left + 6, y + 0.5);
  }

  axes() {
    const {viewport, left, right, top, bottom} = this, {x, y} = viewport;
    const label = place => grouped(viewport.timeOf(place) + 0); // adding 0 turns -0 into 0
    this.fill("well", left, top, right - left, bottom - top);
    for (const {address, label} of this.ticks) {
      this.line("line", [], left - 4, y.pixelOf(address), right, y.pixelOf(address));
      this.text("muted", label, left - 8, y.pixelOf(address), "right");
    }
    const room = 50 + mostOf([x.from, x.to], place => this.pen.measureText(label(Math.floor(place))).width);
    for (const place of decimalTicks(x, Math.max((right - left) / room, 1))) {
      const half = this.pen.measureText(label(place)).width / 2, pixel = x.pixelOf(place);
      this.line("line", [], pixel, top, pixel, bottom + 4);
      this.text("muted", label(place), clamp(pixel, left + half, this.width - half), bottom + 15, "center");
    }
    this.text("muted", tickOf(this.plan), left - 14, bottom + 15, "right");
  }

  // Each column shows the most that is live within it, so that no spike is lost.
  strip() {
    const {viewport, left, right, profile: {times, bytes}} = this, height = STRIP.bottom - STRIP.top;
    for (let pixel = left, before; pixel < right; pixel++) {
      const first = positionIn(times, viewport.timeAt(pixel)), last = positionIn(times, viewport.timeAt(pixel + 0.999));
      const filled = height * mostOf(bytes.subarray(first, last + 1), live => live) / (this.plan.lowerBound || 1);
      this.fill("own", pixel, STRIP.bottom - filled, 1, filled, 0.4);
      before ??= filled;
      this.fill("accent", pixel, STRIP.bottom - Math.max(filled, before), 1, Math.abs(filled - before) + 1, 0.8);
      before = filled;
    }
    this.line("line", [], left, STRIP.bottom, right, STRIP.bottom);
    this.text("muted", humanBytes(this.plan.lowerBound), left - 8, STRIP.top, "right");
    this.text("muted", "live", left - 8, STRIP.bottom - 14, "right");
  }

  // Spans that fall on the same pixels are drawn once.
  lane({name, spans}, top) {
    const {viewport, left, right} = this, height = Math.max(this.pitch - 6, 1), middle = top + height / 2 + 1;
    this.fill("well", left, top, right - left, height);
    if (height >= 10)
      this.text("muted", this.shortened(name, left - 10), left - 8, middle, "right");
    let reached = 0;
    for (const {lower, upper, labels} of spans) {
      const pixels = viewport.pixelsOf(lower, upper, 0, Infinity);
      if (!pixels || pixels.left + pixels.width <= reached)
        continue;
      reached = pixels.left + pixels.width;
      this.fill("lane", pixels.left, top, pixels.width - (pixels.width > 3), height);
      if (height >= 10 && pixels.width > 14)
        this.text("label", this.firstFitting(labels, pixels.width - 7), pixels.left + 4, middle);
    }
  }

  // A line from the end of each kernel that is awaited to a dot at the start of the one that waits.
  waits() {
    const {viewport: {x}, lanes, pitch, pen} = this;
    const seen = this.plan.graph.waits.filter(({op}) => op.step >= x.from && op.step < x.to);
    const levelOf = ({how}) => LANES.top + lanes.findIndex(lane => lane.name === how.stream) * pitch + pitch / 2 - 3;
    pen.save();
    pen.clip(new Path2D(`M${this.left} 0H${this.right}V${this.top}H${this.left}Z`));
    for (const {op, awaited} of seen.length > MOST_WAITS_DRAWN ? [] : seen) {
      this.line("ink", [], x.pixelOf(awaited.step + 1) - 3, levelOf(awaited), x.pixelOf(op.step) + 1, levelOf(op));
      this.fill("ink", x.pixelOf(op.step) - 1, levelOf(op) - 2, 5, 5);
    }
    pen.restore();
  }

  // During a search the matches come to the front, and the rest fade. Gives how many are in view.
  boxes(matches) {
    const {pen, plan, viewport} = this, raster = new Raster(viewport);
    const isLit = box => !matches || box.colour !== "reserved" && matches.has(box.item);
    const [lit, faded] = [255, 46].map(alpha =>
      new Map(plan.legend.map(([name]) => [name, shadeOfHex(this.colour(name), alpha)])));
    if (matches)
      raster.add(box => !isLit(box));
    raster.add(isLit);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(raster.image(box => (isLit(box) ? lit : faded).get(box.colour), shadeOfHex(this.colour("well"), 255)),
                  this.left, this.top);
    for (const i of raster.roomy.filter(i => plan.boxes[i].colour !== "reserved" && isLit(plan.boxes[i])))
      this.label(plan.boxes[i], raster.uncovered(i));
    return raster.drawn;
  }

  // The end of a long name tells more than its start, which it shares with its whole layer.
  shortened(name, room) {
    let text = name.length > room / 3 ? `…${name.slice(-Math.floor(room / 3))}` : name;
    for (let excess; text.length > 1 && (excess = this.pen.measureText(text).width - room) > 0;)
      text = `…${text.slice(1 + Math.ceil(excess / 12))}`;
    return text === name || text.length > 5 ? text : "";
  }

  firstFitting(texts, room) { return texts.find(text => this.pen.measureText(text).width <= room) ?? ""; }

  // Across the box, or down it if only that fits. A row has its number, and its tensor's name if there is room.
  label({item: {name}, row}, {left, top, width, height}) {
    const {pen} = this;
    if (width <= 12 || height <= 12)
      return;
    if (row >= 0)
      return this.text("label", this.firstFitting([`${name}, row ${row}`, `row ${row}`, `${row}`], width - 6), left + 4,
                       top + Math.min(height / 2 + 1, 11));
    const across = this.shortened(name, width - 8);
    if (across === name || width >= height)
      return this.text("label", across, left + 5, top + Math.min(height / 2 + 1, 11));
    pen.save();
    pen.transform(0, 1, -1, 0, left + Math.min(width / 2, 11), top + 6);
    this.text("label", this.shortened(name, height - 10), 0, 0);
    pen.restore();
  }

  // A bar in the right margin for each stretch, named where there is room, and a line across the map at its end.
  stretches(stretches, margin, dashes, colourOf, labelOf) {
    const {viewport, left, right} = this;
    let previousTop = Infinity;
    for (const stretch of stretches) {
      const pixels = viewport.pixelsOf(-Infinity, Infinity, stretch.offset, stretch.size);
      if (!pixels || previousTop - pixels.top < 3)
        continue;
      const {top, height} = pixels;
      this.fill(colourOf(stretch), right + margin, top + 1, 4, Math.max(height - 1, 1));
      if (stretch.offset + stretch.size <= viewport.y.to && previousTop - top > 5)
        this.line("muted", dashes, left, top, right + margin, top);
      if (height >= 12)
        this.text("muted", labelOf(stretch), right + margin + 8, top + height / 2 + 1);
      previousTop = top;
    }
  }

  level(colour, name, address, atRight) {
    const {viewport: {y}, left, right, top} = this, text = `${name} ${humanBytes(address)}`;
    const edge = atRight ? right - 6 : left + 6;
    if (address > y.most)
      this.tag(colour, `${text} ↑`, edge, top + 10, atRight);
    else if (address >= y.from && address <= y.to) {
      this.line(colour, [], left, y.pixelOf(address), right, y.pixelOf(address), 1.5);
      this.tag(colour, text, edge, Math.round(y.pixelOf(address)) - 8, atRight);
    }
  }

  moment(time) {
    const place = this.viewport.placeOf(time), pixels = this.viewport.pixelsOf(place, place + 1, 0, Infinity);
    if (!pixels)
      return;
    const text = `${time === this.plan.fullest ? "fullest, " : ""}${momentName(this.plan, time)}`;
    const {left, width} = pixels, atRight = left > (this.left + this.right) / 2;
    this.fill("ink", left, STRIP.top - 4, width, this.bottom - STRIP.top + 4, 0.06);
    this.line("ink", [2, 3], left, STRIP.top - 4, left, width < 5 ? this.bottom : this.top); // else it crosses names
    this.tag("ink", text, atRight ? left + width : left, 8, atRight);
  }

  frame({matches, pinned, time}) {
    const {plan, pen} = this;
    this.axes();
    this.strip();
    this.lanes.forEach((lane, i) => this.lane(lane, LANES.top + i * this.pitch));
    if (this.lanes.length > 1)
      this.waits();
    const blank = !this.boxes(matches);
    this.stretches(plan.segments, 6, [5, 4], segment => segment.fixed ? "ink" : "input", ({index}) => `#${index}`);
    this.stretches(plan.regions, 62, [], () => "accent", region => region.name);
    if (plan.segments.length)
      this.text("muted", "segment", this.right + 6, this.top - 2);
    if (plan.regions.length)
      this.text("muted", "region", this.right + 62, this.top - 2);
    if (plan.lowerBound > 0) {
      this.moment(time);
      this.level("bound", "lower bound", plan.lowerBound, true);
    }
    if (plan.capacity !== undefined)
      this.level("warning", "capacity", plan.capacity, false);
    const message = plan.boxes.length ? "Nothing lies here. Press 0 to see it all." : "This plan holds no memory.";
    if (blank)
      this.text("muted", message, this.width / 2, (this.top + this.bottom) / 2 - 20, "center");
    Object.assign(pen, {strokeStyle: this.colour("ink"), lineWidth: pinned?.rows ? 1 : 2}).setLineDash([]);
    for (const pixels of pinned?.plan ? extentsOf(pinned).map(extent => this.viewport.pixelsOfItem(extent)) : [])
      if (pixels)
        pen.strokeRect(pixels.left, pixels.top, pixels.width, pixels.height);
  }
}
