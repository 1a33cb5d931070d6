// Names the columns of the rows that report.c writes. A plan is what one map shows: a space of a graph, or a CSV.
//   items   what has a name: tensors, workspaces or buffers
//   strips  what the planner reserved; where the plan is fullest, their sizes add up to the lower bound
//   boxes   what the map draws, from back to front, each for an item
// Each of them lives during [lower, upper) and covers the addresses [offset, offset + size).

const REGION_NAMES = ["reuse", "fixed", "atomic", "I/O"]; // in the order of npr_region
const ACTIONS = ["kernel", "view", "in place"]; // likewise, npr_action
const ORIGINS = {
  own: "tensor", overwrite: "overwrites an input", joined: "joined in place", view: "view", part: "view of a part",
  input: "graph input", output: "graph output", constant: "constant", workspace: "workspace", reserved: "reserved",
};

const boxOf = (item, {offset, size, lower, upper}, colour) => ({item, offset, size, lower, upper, colour});
const isVisible = box => box.size > 0 && box.upper > box.lower;
const covers = (whole, part) => whole.offset <= part.offset && part.offset + part.size <= whole.offset + whole.size;

function readSpace(graph, [name, end, capacity, cost, traffic, fullest, declared, ...causes]) {
  return {
    isGraph: true, noun: "tensor", graph, name, end, capacity: capacity < 0 ? undefined : capacity, cost, traffic,
    fullest, declared, causes, regions: [], segments: [], items: [], blocks: [], legend: Object.entries(ORIGINS),
  };
}

// A block is placed as one. Only the arena has regions, and its last two are held for the whole run.
function readBlock(plans, [space, offset, region, use, ...rows]) {
  const lasting = space === 0 && region >= 2, plan = plans[space];
  const strips = rows.map(([size, lower, upper]) => ({offset: (offset += size) - size, size, lower, upper, lasting}));
  const block = {plan, strips, lasting, region: REGION_NAMES[region], use: ["", "workspace", "bodies"][use], items: []};
  plan.blocks.push(block);
  return block;
}

function readTensors(rows, blocks) {
  const tensors = rows.map(([name, dtype, shape, block, offset, size, lower, upper, layout = "dense", stored = size,
                             constant = false, donated = false, unplaced = null, , bounded = false]) => ({
    name, dtype, shape, block: blocks[block], plan: blocks[block]?.plan, offset, size: stored, dense: size, lower,
    upper, layout, constant, donated, unplaced, colour: constant ? "constant" : "input", role: "", op: null,
    inside: null, bounded,
  }));
  rows.forEach((row, i) => tensors[i].inside = tensors[row[13]] ?? null);
  return tensors;
}

function readOps(data, tensors, kernels) {
  const treatments = data.treatments.map(([type, action, veto, code, entry, blocks, fixed, givenWorkspaces, workspaces,
                                           rule, family, lowering, tiling, ...runs]) => ({
    type, action: ACTIONS[action], veto, code, entry, blocks, fixed, givenWorkspaces, workspaces, rule, family,
    lowering, tiling, runs: runs.map(([kernel, rows, count]) => ({kernel: kernels[kernel], rows, count})),
  }));
  return data.ops.map(([name, index, treatment, inputs, outputs, overwrites, ...moves], step) => ({
    name, index, step, how: treatments[treatment], type: treatments[treatment].type, overwrites, moves,
    inputs: inputs.map(i => tensors[i]), outputs: outputs.map(i => tensors[i]), bodies: null, trace: null,
  }));
}

// Says how each output got its bytes.
function noteOrigins(op) {
  const {action} = op.how;
  op.outputs.forEach((output, position) => {
    if (!output)
      return;
    output.op = op;
    output.colour = action === "view" ? "view" : action === "in place" ? "joined" : "own";
    const overwritten = op.overwrites.find(([taker]) => taker === position);
    if (overwritten)
      Object.assign(output, {colour: "overwrite", inside: op.inputs[overwritten[1]]});
    else if (action === "view" && output.block)
      output.inside = op.inputs.find(input => input?.block === output.block && covers(input, output));
    if (action === "view" && output.inside?.size > output.size)
      output.colour = "part";
    else if (output.colour === "own" && output.role)
      output.colour = "output";
  });
}

function finishSpace(plan) {
  const largestIn = block => block.items.reduce((largest, item) => item.size > largest.size ? item : largest);
  const reserved = [];
  for (const block of plan.blocks) {
    const {items, strips} = block, largest = items.length && largestIn(block);
    for (const strip of largest ? strips : [])
      reserved.push(boxOf(largest, strip, "reserved"));
  }
  plan.strips = plan.blocks.flatMap(block => block.strips);
  // A tensor is drawn over the earlier ones whose bytes it takes. Only parts go over what is held throughout.
  const depth = ({item, lower}) =>
    !item.block.lasting ? lower : item.colour === "part" ? 2 ** 41 + lower : item.role ? 2 ** 40 : lower;
  const drawn = plan.items.map(item => boxOf(item, item, item.colour)).sort((a, b) => depth(a) - depth(b));
  plan.boxes = reserved.concat(drawn).filter(isVisible);
}

function regionsOf({reuse_end, atomic_end, io_end}, blocks) {
  const fixedStart = blocks.reduce(
    (start, block) => block.region === "fixed" ? Math.min(start, block.strips[0].offset) : start, reuse_end);
  const edges = [0, fixedStart, reuse_end, atomic_end, io_end];
  return REGION_NAMES.map((name, i) => ({name, offset: edges[i], size: edges[i + 1] - edges[i]}))
    .filter(region => region.size > 0);
}

// `owner` is the op whose body it is. The result's `items` has those of its bodies too, and the unplaced tensors.
function readGraph(data, owner) {
  const [capacity, mayReorder, reorderingSaves, inputs, outputs] = data.request;
  const graph = {title: data.title, owner, capacity, mayReorder, reorderingSaves, warnings: data.warnings};
  const plans = data.spaces.map(row => readSpace(graph, row)), [arena] = plans;
  const blocks = data.allocations.map(row => readBlock(plans, row)), tensors = readTensors(data.tensors, blocks);
  const kernels = data.kernels.map(([name, variant, ubBytes, code, caution, rule]) =>
    ({name, variant, ubBytes, code, caution, rule, users: new Set()}));
  const ops = readOps(data, tensors, kernels), byIndex = [], items = [...tensors];
  inputs.forEach(i => tensors[i].role = "input");
  outputs.forEach(i => tensors[i].role = tensors[i].role === "input" ? "input and output" : "output");
  for (const op of ops) {
    byIndex[op.index] = Object.assign(op, {graph});
    noteOrigins(op);
    op.how.runs.forEach(run => run.kernel.users.add(op));
  }
  for (const block of blocks.filter(block => block.use)) {
    const [strip] = block.strips, op = ops[strip.lower];
    items.push({...strip, name: `${op.name} (${block.use})`, block, plan: block.plan, colour: "workspace", op});
  }
  for (const item of items.filter(item => item.block)) {
    item.block.items.push(item);
    item.plan.items.push(item);
  }
  plans.forEach(finishSpace);
  const regions = regionsOf(data.arena, arena.blocks);
  arena.regions = regions.some(region => region.name !== "reuse") ? regions : [];
  arena.segments = data.segments.map(([offset, size, fixed], index) => ({index, offset, size, fixed}));
  data.traces.forEach(([op, ...events]) => byIndex[op].trace = events);
  const bodies = data.bodies.map(([op, body]) => readGraph(body, byIndex[op]));
  bodies.forEach(body => (body.owner.bodies ??= []).push(body));
  return Object.assign(graph, {
    plans, ops, tensors, kernels, items: items.concat(bodies.flatMap(body => body.items)),
    savings: data.savings.map(([count, bytes]) => ({count, bytes})), reordered: ops.some(op => op.index !== op.step),
  });
}

function readReport(json) {
  const data = JSON.parse(json);
  return data.plan ? readBuffers(data) : Object.assign(readGraph(data.graph), {target: data.target, rules: data.rules});
}
