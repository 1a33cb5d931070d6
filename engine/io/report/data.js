// Names the columns of the rows that report.c writes, and gives a graph and a CSV one form:
//   items   what has a name: tensors, workspaces or buffers
//   blocks  what the planner reserved; their sizes add up to the lower bound at the peak
//   boxes   what the map draws, from back to front, each for an item
// Each of them lives during [lower, upper) and covers the addresses [offset, offset + size).

const REGION_NAMES = ["reuse", "fixed", "atomic", "I/O"]; // in the order of npr_region
const ORIGINS = {
  own: "tensor", overwrite: "overwrites an input", concat: "in-place concat", view: "view", input: "graph input",
  workspace: "workspace", reserved: "reserved",
};
const SIZE_CLASSES = 5;

const boxOf = (item, {offset, size, lower, upper}, colour) => ({item, offset, size, lower, upper, colour});

function regionsOf({reuse_end, atomic_end, io_end}, blocks) {
  const fixedStart = blocks.reduce(
    (start, block) => block.region === "fixed" ? Math.min(start, block.offset) : start, reuse_end);
  const edges = [0, fixedStart, reuse_end, atomic_end, io_end];
  return REGION_NAMES.map((name, i) => ({name, offset: edges[i], size: edges[i + 1] - edges[i]}))
    .filter(region => region.size > 0);
}

function readConcats(data, ops) {
  const kernels = data.kernels.map(([name, variant, rule, file, line, ubBytes, code, caution]) =>
    ({name, variant, rule, place: `${file}:${line}`, ubBytes, code, caution, users: new Set()}));
  const concats = data.concats.map(([op, method, inputCount, runs, rule, file, line]) => ({
    rule, place: `${file}:${line}`,
    op: ops[op], method, inputCount,
    runs: runs.map(([kernel, rows, count]) => ({kernel: kernels[kernel], rows, count})),
  }));
  concats.forEach(concat => concat.runs.forEach(run => run.kernel.users.add(concat)));
  return {kernels, concats};
}

function readGraph(data) {
  const ops = data.ops.map(([name, type]) => ({name, type, output: null}));
  const blocks = data.allocations.map(([offset, size, lower, upper, region, isWorkspace]) =>
    ({offset, size, lower, upper, region: REGION_NAMES[region], lasting: region >= 2, isWorkspace, items: []}));
  const items = data.tensors.map(([name, offset, size, lower, upper, block, colour, dtype, shape]) =>
    ({name, offset, size, lower, upper, block: blocks[block], colour, dtype, shape,
      op: colour === "input" ? null : ops[lower]}));
  for (const block of blocks.filter(block => block.isWorkspace)) {
    const {offset, size, lower, upper} = block, op = ops[lower];
    items.push({name: `${op.name} (workspace)`, offset, size, lower, upper, block, colour: "workspace", op});
  }
  for (const item of items) {
    item.block.items.push(item);
    if (item.op)
      item.op.output ??= item;
  }
  const largestIn = block => block.items.reduce((largest, item) => item.size > largest.size ? item : largest);
  const [views, inPlace, overwrites] = data.savings.map(([count, bytes]) => ({count, bytes}));
  return {
    isGraph: true, noun: "tensor", title: data.title, target: data.target, count: data.tensors.length,
    end: data.arena.io_end, peak: data.arena.reuse_end, lowerBound: data.arena.lower_bound, ub: data.ub,
    regions: regionsOf(data.arena, blocks),
    segments: data.segments.map(([offset, size, fixed], index) => ({index, offset, size, fixed})),
    savings: {views, inPlace, overwrites}, ops, items, blocks, ...readConcats(data, ops),
    // A tensor is drawn over the earlier ones whose bytes it takes.
    boxes: blocks.filter(block => block.items.length).map(block => boxOf(largestIn(block), block, "reserved"))
      .concat(items.map(item => boxOf(item, item, item.colour)).sort((a, b) => a.lower - b.lower)),
    legend: Object.entries(ORIGINS),
  };
}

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
  return {
    isGraph: false, noun: "buffer", title: data.title, count: items.length, end: peak, peak, lowerBound, optimal,
    capacity, regions: [], segments: [], kernels: [], concats: [], items, blocks, boxes: spans.concat(blocks),
    legend: [...legend, ["reserved", "gap, free for others"]],
  };
}

function readPlan(json) {
  const data = JSON.parse(json), plan = data.plan ? readBuffers(data) : readGraph(data);
  plan.boxes = plan.boxes.filter(box => box.size > 0 && box.upper > box.lower);
  return plan;
}
