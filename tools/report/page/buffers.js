// Reads the rows of a CSV plan into the form that data.js describes.

const SIZE_CLASSES = 5;

// A CSV says nothing of what a buffer is, so colour tells its size, in classes of whole powers of two.
function sizeClassesOf(items) {
  const exponent = size => Math.floor(Math.log2(Math.max(size, 1)));
  const top = exponent(mostOf(items, item => item.size)) + 1;
  const bottom = items.reduce((least, item) => item.size ? Math.min(least, exponent(item.size)) : least, top - 1);
  const width = Math.ceil((top - bottom) / SIZE_CLASSES);
  const classOf = size => Math.max(SIZE_CLASSES - Math.ceil((top - exponent(size)) / width), 0);
  const limitOf = i => humanBytes(2 ** (top - (SIZE_CLASSES - 1 - i) * width));
  return {classOf, legend: Array.from({length: SIZE_CLASSES}, (_, i) => [`size${i}`, `under ${limitOf(i)}`])};
}

function readBuffers(data) {
  const items = data.buffers.map(([name, offset, size, lower, upper, pieces]) =>
    ({name, offset, size, lower, upper, pieces, colour: ""}));
  const {classOf, legend} = sizeClassesOf(items), blocks = [], spans = [];
  for (const item of items) {
    item.colour = `size${classOf(item.size)}`;
    for (const [lower, upper, low, high] of item.pieces ?? [[item.lower, item.upper, 0, item.size]])
      blocks.push(boxOf(item, {offset: item.offset + low, size: high - low, lower, upper}, item.colour));
    if (item.pieces)
      spans.push(boxOf(item, item, "reserved"));
  }
  const {peak, lower_bound: lowerBound, optimal, capacity} = data.plan;
  const plan = {
    isGraph: false, noun: "buffer", end: peak, lowerBound, optimal, capacity, regions: [], segments: [], items,
    strips: blocks, boxes: spans.concat(blocks).filter(isVisible),
    legend: [...legend, ["reserved", "gap, free for others"]],
  };
  items.forEach(item => item.plan = plan);
  return {title: data.title, plans: [plan], items};
}
