// Which part of the plan is in view, and at which pixels.

// No closer than two units, nor than doubles near that value can tell pixels apart.
const allowedSpan = (span, near) => Math.max(span, 2, Math.abs(near) * 2 ** -44);

const QUARTER_STARTS = [0.25, 0, 0.5]; // on each axis; of equals, the middle one wins

class Axis {
  constructor(least, most) {
    Object.assign(this, {least, most, from: least, to: most, startPixel: 0, endPixel: 1});
  }

  get whole() { return this.from === this.least && this.to === this.most; }
  get span() { return this.to - this.from; }
  pixelOf(value) { return this.startPixel + (value - this.from) / this.span * (this.endPixel - this.startPixel); }
  valueAt(pixel) { return this.from + (pixel - this.startPixel) / (this.endPixel - this.startPixel) * this.span; }

  show(from, span) {
    span = allowedSpan(span, from);
    const all = span >= this.most - this.least;
    this.from = all ? this.least : clamp(from, this.least, this.most - span);
    this.to = all ? this.most : this.from + span;
  }

  reset() { this.show(this.least, Infinity); }
  pan(share) { this.show(this.from + share * this.span, this.span); }
  frame(from, to, margin = 0) { this.show(from - (to - from) * margin, (to - from) * (1 + 2 * margin)); }

  zoom(factor, around = this.from + this.span / 2) {
    const span = allowedSpan(this.span / factor, around);
    this.show(around - (around - this.from) * span / this.span, span);
  }
}

// `x` runs over times, or with even steps over their positions in the profile.
class Viewport {
  constructor(plan, times) {
    // A capacity far above the plan would press it flat.
    const top = plan.capacity <= 2 * plan.end ? Math.max(plan.capacity, plan.end) : plan.end;
    Object.assign(this, {boxes: plan.boxes, times, y: new Axis(0, Math.max(top, 1) * 1.04)});
    this.setEven(!plan.isGraph && this.hasLongPauses());
  }

  // Whether a true scale would leave nearly all that happens in a twentieth of the width.
  hasLongPauses() {
    const steps = this.times.slice(1).map((time, i) => time - this.times[i]).sort();
    const short = steps.slice(0, Math.floor(steps.length * 0.9));
    return short.length > 1 && sumOf(short, step => step) < (this.times.at(-1) - this.times[0]) / 20;
  }

  setEven(even) {
    this.even = even;
    const first = this.placeOf(this.times[0]), last = this.placeOf(this.times.at(-1));
    this.x = new Axis(first, Math.max(last, first + allowedSpan(0, first) / 2));
    this.lefts = Float64Array.from(this.boxes, box => this.placeOf(box.lower));
    this.rights = Float64Array.from(this.boxes, box => this.placeOf(box.upper));
  }

  placeOf(time) { return this.even ? positionIn(this.times, time) : time; }
  timeOf(place) { return this.even ? this.times[clamp(place, 0, this.times.length - 1)] : place; }
  timeAt(pixel) { return this.timeOf(Math.floor(this.x.valueAt(pixel))); }

  fit({left, right, top, bottom}) {
    this.area = {left, right, top, bottom};
    Object.assign(this.x, {startPixel: left, endPixel: right});
    Object.assign(this.y, {startPixel: bottom, endPixel: top});
  }

  // Whole pixels, cut to the map and never empty, so that the smallest tensor still shows. Null if out of view.
  pixelsOf(from, to, offset, size) {
    const {x, y, area} = this;
    if (to <= x.from || from >= x.to || offset + size <= y.from || offset >= y.to)
      return null;
    const left = clamp(Math.round(x.pixelOf(from)), area.left, area.right - 1);
    const top = clamp(Math.round(y.pixelOf(offset + size)), area.top, area.bottom - 1);
    return {
      left, top, width: clamp(Math.round(x.pixelOf(to)) - left, 1, area.right - left),
      height: clamp(Math.round(y.pixelOf(offset)) - top, 1, area.bottom - top),
    };
  }

  pixelsOfBox(i) { return this.pixelsOf(this.lefts[i], this.rights[i], this.boxes[i].offset, this.boxes[i].size); }

  pixelsOfItem({lower, upper, offset, size}) {
    return this.pixelsOf(this.placeOf(lower), this.placeOf(upper), offset, size);
  }

  // The middle of each box's part in view, as shares of the view. Many small boxes outweigh one that is merely large.
  marksOf(boxes) {
    const marks = [], partOf = (axis, low, high) => {
      const from = Math.max(low, axis.from), to = Math.min(high, axis.to);
      return {at: ((from + to) / 2 - axis.from) / axis.span, share: (to - from) / axis.span};
    };
    for (const {lower, upper, offset, size} of boxes) {
      const across = partOf(this.x, this.placeOf(lower), this.placeOf(upper));
      const up = partOf(this.y, offset, offset + size);
      if (across.share > 0 && up.share > 0)
        marks.push({x: across.at, y: up.at, weight: (across.share * up.share) ** 0.25});
    }
    return marks;
  }

  // Where to zoom in: on the pinned item if it is in view, and else on the quarter of the view that has most to show.
  aim(pinned) {
    const ofPinned = this.marksOf(pinned?.plan ? extentsOf(pinned) : []);
    const marks = ofPinned.length ? ofPinned : this.marksOf(this.boxes.filter(box => box.colour !== "reserved"));
    let best = [], most = 0;
    for (const left of QUARTER_STARTS) {
      const column = marks.filter(({x}) => x >= left && x <= left + 0.5);
      for (const bottom of QUARTER_STARTS) {
        const inside = column.filter(({y}) => y >= bottom && y <= bottom + 0.5);
        const weight = sumOf(inside, mark => mark.weight);
        if (weight > most)
          [best, most] = [inside, weight];
      }
    }
    const middle = (axis, at) =>
      axis.from + axis.span * (mostOf(best, at) + 1 - mostOf(best, mark => 1 - at(mark))) / 2;
    return best.length ? [middle(this.x, mark => mark.x), middle(this.y, mark => mark.y)] : null;
  }

  // The boxes at a pixel, front first; failing that, those a pixel or two away, for the sake of very thin ones.
  boxesAt(pixelX, pixelY) {
    const {x, y, boxes, lefts, rights} = this, found = [];
    for (const reach of [0, 2]) {
      const left = x.valueAt(pixelX - reach), right = x.valueAt(pixelX + reach);
      const low = y.valueAt(pixelY + reach), high = y.valueAt(pixelY - reach);
      for (let i = boxes.length; i-- > 0;)
        if (lefts[i] <= right && left < rights[i] && boxes[i].offset <= high && low < boxes[i].offset + boxes[i].size)
          found.push(boxes[i]);
      if (found.length)
        break;
    }
    return found;
  }
}
