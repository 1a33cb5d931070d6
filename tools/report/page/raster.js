// Turns the boxes into an image. A canvas call for each of 100,000 boxes would take several times as long.

const NO_BOX = -1, EDGE = -2;

class Raster {
  constructor(viewport) {
    const {left, right, top, bottom} = viewport.area;
    const width = Math.max(right - left, 1), height = Math.max(bottom - top, 1);
    Object.assign(this, {viewport, left, top, width, height, roomy: [], drawn: 0});
    this.owners = new Int32Array(width * height).fill(NO_BOX); // for each pixel, the box in front
  }

  indexOf(x, y) { return (y - this.top) * this.width + x - this.left; }

  fill(owner, left, top, width, height) {
    const {owners, width: stride} = this;
    for (let start = this.indexOf(left, top); height-- > 0; start += stride)
      if (width === 1)
        owners[start] = owner;
      else
        owners.fill(owner, start, start + width);
  }

  add(wanted) {
    const {viewport} = this, {boxes} = viewport;
    for (let i = 0; i < boxes.length; i++) {
      const pixels = wanted(boxes[i]) && viewport.pixelsOfBox(i);
      if (!pixels)
        continue;
      const {left, top, width, height} = pixels;
      this.fill(i, left, top, width, height);
      this.drawn++;
      if (width > 3 && height > 3) {
        this.fill(EDGE, left, top, width, 1);
        this.fill(EDGE, left, top, 1, height);
      }
      if (width > 12 && height > 12)
        this.roomy.push(i);
    }
  }

  // The part of a box, from its top left corner on, that no later box covers.
  uncovered(i) {
    const {left, top, width, height} = this.viewport.pixelsOfBox(i), corner = this.indexOf(left + 1, top + 1);
    const run = (step, most) => {
      let length = 0;
      while (length < most && this.owners[corner + length * step] === i)
        length++;
      return length + 1;
    };
    return {left, top, width: run(1, width - 1), height: run(this.width, height - 1)};
  }

  // `shadeOf` gives a box's colour as 0xAABBGGRR.
  image(shadeOf, edgeShade) {
    const {owners, width, height, viewport: {boxes}} = this;
    const image = new ImageData(width, height), shades = new Uint32Array(image.data.buffer);
    for (let i = 0, owner = NO_BOX, shade = 0; i < owners.length; i++) {
      if (owners[i] !== owner) {
        owner = owners[i];
        shade = owner === NO_BOX ? 0 : owner === EDGE ? edgeShade : shadeOf(boxes[owner]);
      }
      shades[i] = shade;
    }
    const canvas = element("canvas", {width, height});
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
}

// From "#rrggbb".
const shadeOfHex = (hex, alpha) => alpha << 24 | parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16);
