// Names the columns of the rows that report.c writes. A plan is what one map shows: a space of a graph, or a CSV.
//   items    what has a name: tensors, workspaces or buffers
//   strips   what the planner reserved; where the plan is fullest, their sizes add up to the lower bound
//   extents  the bytes of the items: one for each, or in stripes one for each row
//   boxes    what the map draws, from back to front, each for an item
// Each of them lives during [lower, upper) and covers the addresses [offset, offset + size).

const REGION_NAMES = ["reuse", "fixed", "atomic", "I/O"]; // in the order of npr_region
const ACTIONS = ["kernel", "view", "in place"]; // likewise, npr_action
const ROW_COLOURS = ["rows0", "rows1", "rows2"]; // in turn, to tell apart the tensors of a group
const ORIGINS = {
  own: "tensor", overwrite: "overwrites an input", joined: "joined in place", view: "view", part: "view of a part",
  ...Object.fromEntries(ROW_COLOURS.map(colour => [colour, "rows, in stripes"])),
  input: "graph input", output: "graph output", constant: "constant", workspace: "workspace", reserved: "reserved",
};

const boxOf = (item, {offset, size, lower, upper, row}, colour) => ({item, offset, size, lower, upper, row, colour});
const isVisible = box => box.size > 0 && box.upper > box.lower;
const covers = (whole, part) => whole.offset <= part.offset && part.offset + part.size <= whole.offset + whole.size;
const given = number => number < 0 ? undefined : number;

function hullOf(boxes) {
  const least = value => boxes.reduce((found, box) => Math.min(found, value(box)), Infinity);
  const offset = least(box => box.offset);
  return {offset, size: mostOf(boxes, box => box.offset + box.size) - offset, lower: least(box => box.lower),
          upper: mostOf(boxes, box => box.upper)};
}

function readSpace(graph, [name, end, capacity, addresses, cost, traffic, fullest, readOnly, declared, ...causes]) {
  return {
    isGraph: true, noun: "tensor", graph, name, end, capacity: given(capacity), addresses: given(addresses), cost,
    traffic, fullest, readOnly, declared, causes, regions: [], segments: [], items: [], blocks: [],
    legend: Object.entries(ORIGINS),
  };
}

// A block is placed as one. Only the arena has regions, and its last two are held for the whole run.
function readBlock(plans, [space, offset, region, user, forBodies, ...rows]) {
  const lasting = space === 0 && region >= 2, plan = plans[space];
  const strips = rows.map(([size, lower, upper]) => ({offset: (offset += size) - size, size, lower, upper, lasting}));
  const use = user < 0 ? "" : forBodies ? "bodies" : "workspace";
  const block = {plan, index: plan.blocks.length, strips, lasting, region: REGION_NAMES[region], user, use, items: []};
  plan.blocks.push(block);
  return block;
}

// In place of a block, an unplaced tensor may give the one that it lies in.
function readTensors({tensors: rows, forms}, blocks) {
  const tensors = rows.map(([name, form, offset, home, lower, upper]) => {
    const [dtype, dense, layout, size, constant, donated, bounded, unplaced, whyHere, rule, shape] = forms[form];
    const block = unplaced ? undefined : blocks[home];
    return {
      name, dtype, shape, block, plan: block?.plan, offset, size, dense, lower, upper, layout, constant, donated,
      bounded, unplaced, whyHere, rule, colour: constant ? "constant" : "input", role: "", op: null, inside: null,
      rows: null,
    };
  });
  tensors.forEach((tensor, i) => tensor.inside = tensor.unplaced && tensors[rows[i][3]] || null);
  return tensors;
}

// Rows that come and go together are drawn as one. Those that lie apart have nameless blocks of their own, so
// their tensor gets one that reserves nothing.
function readRows([index, space, planes, bytes, pitch, apart, fed, ...rows], tensors, plans) {
  const tensor = tensors[index], pieces = pitch === bytes ? 1 : planes, size = pitch === bytes ? planes * bytes : bytes;
  if (!apart && !fed && rows.every(([, lower, upper]) => lower === tensor.lower && upper === tensor.upper))
    return;
  const extents = rows.flatMap(([offset, lower, upper], row) =>
    Array.from({length: pieces}, (_, plane) => ({offset: offset + plane * pitch, size, lower, upper, row})));
  tensor.rows = {count: rows.length, bytes: planes * bytes, apart, fed, extents};
  if (apart)
    Object.assign(tensor, {plan: plans[space], block: readBlock(plans, [space, 0, 0, -1, 0])});
}

// In the graph's order.
function readOps(data, graph, tensors, kernels) {
  const treatments = data.treatments.map(([
    type, action, veto, reason, unit, stream, code, entry, blocks, fixed, givenWorkspaces, workspaces, macs,
    weightBytes, rule, family, lowering, variant, tiling, ...runs
  ]) => ({
    type, action: ACTIONS[action], veto, reason, unit, stream, code, entry, blocks, fixed, givenWorkspaces, workspaces,
    macs, weightBytes, rule, family, lowering, variant, tiling,
    runs: runs.map(([kernel, rows, count]) => ({kernel: kernels[kernel], rows, count})),
  }));
  const ops = data.ops.map(([name, treatment, inputs, outputs, overwrites, ...moves], index) => ({
    name, graph, index, step: index, how: treatments[treatment], type: treatments[treatment].type, overwrites, moves,
    inputs: inputs.map(i => tensors[i]), outputs: outputs.map(i => tensors[i]), bodies: null, trace: null,
    stripes: null, waits: null, from: null, rewrites: null, searches: null,
  }));
  data.order.forEach((op, step) => ops[op].step = step);
  data.waits.forEach(([op, others]) => ops[op].waits = others.map(other => ops[other]));
  for (const [op, from, ...rules] of data.origins)
    Object.assign(ops[op], {from, rewrites: rules.map(rule => data.cited[rule])});
  for (const [op, rule, cost, stoppedEarly, variables, ...footprints] of data.searches)
    (ops[op].searches ??= []).push({op: ops[op], rule: data.cited[rule], cost, stoppedEarly, variables, footprints});
  for (const [op, traced, ...events] of data.traces) {
    ops[op].how.traced = ops[traced];
    ops[op].trace = op === traced ? events : null;
  }
  return ops;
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
    else if (output.colour === "own" && output.rows?.apart)
      output.colour = ROW_COLOURS[op.step % ROW_COLOURS.length];
  });
}

const extentsOf = item => item.rows && !item.block.lasting ? item.rows.extents : [item];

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
  plan.extents = [];
  for (const item of plan.items)
    extentsOf(item).forEach(extent => plan.extents.push(boxOf(item, extent, item.colour)));
  plan.boxes = reserved.concat(plan.extents.sort((a, b) => depth(a) - depth(b))).filter(isVisible);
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
  const {header: [title, inputs, outputs], asked, saves, shares, network} = data;
  const graph = {title, owner, asked, saves, shares, network};
  const plans = data.spaces.map(row => readSpace(graph, row)), [arena] = plans;
  const blocks = data.allocations.map(row => readBlock(plans, row)), tensors = readTensors(data, blocks);
  const kernels = data.kernels.map(([name, variant, ubBytes, code, caution, rule]) =>
    ({name, variant, ubBytes, code, caution, rule, users: new Set()}));
  const byIndex = readOps(data, graph, tensors, kernels), items = [...tensors];
  const ops = data.order.length ? data.order.map(op => byIndex[op]) : byIndex;
  data.rows.forEach(row => readRows(row, tensors, plans));
  inputs.forEach(i => tensors[i].role = "input");
  outputs.forEach(i => tensors[i].role = tensors[i].role === "input" ? "input and output" : "output");
  for (const op of ops) {
    noteOrigins(op);
    op.how.runs.forEach(run => run.kernel.users.add(op));
  }
  const schedule = readSchedule(data, ops, byIndex, tensors);
  for (const block of blocks.filter(block => block.use)) {
    const op = byIndex[block.user], user = op.stripes?.sums === 0 ? op.stripes.group : op; // a group shares its scratch
    const name = `${user.name} (${block.use})`;
    items.push({...block.strips[0], name, block, plan: block.plan, colour: "workspace", op});
  }
  for (const item of items.filter(item => item.block)) {
    item.block.items.push(item);
    item.plan.items.push(item);
  }
  plans.forEach(finishSpace);
  const regions = regionsOf(data.arena, arena.blocks);
  arena.regions = regions.some(region => region.name !== "reuse") ? regions : [];
  arena.segments = data.segments.map(([offset, size, fixed], index) => ({index, offset, size, fixed}));
  const bodies = data.bodies.map(([op, body]) => readGraph(body, byIndex[op]));
  bodies.forEach(body => (body.owner.bodies ??= []).push(body));
  return Object.assign(graph, schedule, {
    plans: plans.filter(plan => plan === arena || plan.end > 0 || plan.capacity > 0), fastest: plans[data.fastest], ops,
    tensors, kernels, items: items.concat(bodies.flatMap(body => body.items)), reordered: data.order.length > 0,
    savings: data.savings.map(([count, bytes]) => ({count, bytes})),
  });
}

function readReport(json) {
  const data = JSON.parse(json);
  return data.plan ? readBuffers(data) : Object.assign(readGraph(data.graph), {target: data.target, rules: data.rules});
}
