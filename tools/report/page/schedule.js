// When ops run: calls, groups in stripes, and streams. Time counts the calls if there are any, and else the ops.

function readGroups(data, byIndex, calls) {
  const groups = new Map();
  for (const [index, number, rows, sums, ...windows] of data.stripes) {
    const group = groups.get(number) ?? {ops: [], lower: Infinity, upper: 0};
    groups.set(number, group);
    group.ops.push(byIndex[index]);
    byIndex[index].stripes = {
      group, rows, sums, calls: 0,
      windows: windows.map(([size, stride, dilation, listed]) => ({size, stride, dilation, listed})),
    };
  }
  calls.forEach(({op}, time) => {
    if (!op?.stripes)
      return;
    const {group} = op.stripes;
    op.stripes.calls++;
    Object.assign(group, {lower: Math.min(group.lower, time), upper: time + 1});
  });
  return [...groups.values()].sort((a, b) => a.lower - b.lower).map((group, i) =>
    Object.assign(group, {name: `group ${i + 1}`, ops: group.ops.sort((a, b) => a.step - b.step)}));
}

function streamsOf(ops) {
  const streams = new Map();
  for (const op of ops.filter(({how}) => how.stream && how.action === "kernel")) {
    const {stream: name} = op.how, stream = streams.get(name) ?? {name, ops: []};
    streams.set(name, stream);
    stream.ops.push(op);
  }
  return [...streams.values()];
}

// A lane runs above the map. Its spans are in the order of time, and have labels from the longest on.
function lanesOf(groups, streams) {
  const spanOf = ({name, step}) => ({lower: step, upper: step + 1, labels: [name]});
  return [
    groups.length > 0 && {name: "stripes", spans: groups.map(({name, lower, upper, ops}, i) =>
      ({lower, upper, labels: [`${name}: ${counted(ops.length, "op")}`, name, `${i + 1}`]}))},
    ...streams.map(({name, ops}) => ({name, spans: ops.map(spanOf)})),
  ].filter(Boolean);
}

function readSchedule(data, ops, byIndex, tensors) {
  const calls = data.calls.map(([op, fed, firstRow, rows]) => ({op: byIndex[op], fed: tensors[fed], firstRow, rows}));
  const groups = readGroups(data, byIndex, calls), streams = streamsOf(ops);
  return {
    calls, groups, streams, lanes: lanesOf(groups, streams), duration: calls.length || ops.length,
    waits: ops.flatMap(op => (op.waits ?? []).map(awaited => ({op, awaited}))),
  };
}

const tickOf = plan => !plan.isGraph ? "time" : plan.graph.calls.length ? "call" : "op";
const opAt = ({graph}, time) => graph?.calls.length ? graph.calls[time]?.op : graph?.ops[time];

function rowsText({firstRow, rows}) {
  return rows === 0 ? "" : rows === 1 ? `row ${grouped(firstRow)}`
    : `rows ${grouped(firstRow)}–${grouped(firstRow + rows - 1)}`;
}

// What happens at a time, after its name: ", row 3 of conv1".
function happening(plan, time, opText) {
  const call = plan.graph?.calls[time], op = opAt(plan, time);
  const rows = call?.rows > 0 && `${op?.stripes?.sums ? "input " : ""}${rowsText(call)} of `;
  return op ? [", ", rows, opText(op)] : call && [", where the caller feeds ", rows, call.fed.name];
}

function windowText({size, stride, dilation, listed}) {
  return size === 0 ? "whole" : counted(size, "row") + (dilation > 1 ? `, ${grouped(dilation)} apart` : "") +
    (listed ? ", from a table" : `, stride ${grouped(stride)}`);
}

const callsText = ({calls, rows, sums}) => counted(calls, "call") +
  (sums ? ` that each add an input row to ${humanBytes(sums)} of totals` : ` of ${counted(rows, "row")}`);
const withStream = op => [opLink(op), ` on ${op.how.stream}`];

// For an op's card.
function scheduleFacts(op) {
  const {stripes, waits, how, inputs, graph} = op;
  const windows = stripes?.windows.map((window, i) => ({window, input: inputs[i]}))
    .filter(({window}) => window.size > 0);
  return {
    "Stripes": stripes && [link(stripes.group.name, () => map.showTimes(stripes.group)), ", in ", callsText(stripes)],
    "An output row reads": stripes && !stripes.sums &&
      firstFew(windows, ({window, input}) => [tensorLink(input), `: ${windowText(window)}`]),
    "Stream": how.action === "kernel" && how.stream,
    "Waits for": waits && firstFew(waits, withStream),
    "Awaited by": firstFew(graph.waits.filter(wait => wait.awaited === op), wait => withStream(wait.op)),
  };
}

// The most bytes of these tensors' rows that are held at one time.
function mostHeld(tensors) {
  const changes = tensors.flatMap(({rows}) => rows.extents)
    .flatMap(({size, lower, upper}) => [[lower, size], [upper, -size]]);
  let held = 0;
  return mostOf(changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]), ([, change]) => held += change);
}

function showGroups({groups}) {
  const between = group => group.ops.flatMap(op => op.outputs).filter(tensor => tensor?.rows?.apart);
  showSection("groups", groups.length > 0,
    note("The ops of a group take turns, a few rows at a time, so the tensors between them are never whole."),
    pagedTable(groups, [
      ["Group", "", group => group.name],
      ["Ops", "number", group => grouped(group.ops.length)],
      ["From", "name", group => group.ops[0].name],
      ["To", "name", group => group.ops.at(-1).name],
      ["Calls", "number", group => grouped(sumOf(group.ops, op => op.stripes.calls))],
      ["Tensors between", "number quiet", group => humanBytes(sumOf(between(group), tensor => tensor.dense))],
      ["Most held of them", "number", group => humanBytes(mostHeld(between(group)))],
    ], {choose: group => map.showTimes(group)}));
}

// Perhaps through a view, or as a part of what was joined in place.
function readsOutputOf({op, awaited}) {
  const holds = (input, output) => input === output || input?.block && input.block === output?.block &&
    input.op?.how.action !== "kernel" && (covers(input, output) || covers(output, input));
  return op.inputs.some(input => awaited.outputs.some(output => holds(input, output)));
}

function showStreams({streams, waits}) {
  const countOn = ({name, ops}) => `${counted(ops.length, "kernel")} on ${name}`;
  const opCell = op => [element("span", {className: "place"}, `${grouped(op.step)} `), op.name];
  showSection("streams", streams.length > 0,
    note("Streams run side by side: ", streams.map(countOn).join(", "), ". ",
      waits.length ? `With ${counted(waits.length, "wait")}, no kernel touches bytes that another stream still needs.`
        : "No kernel has to wait for another stream."),
    pagedTable(waits, [
      ["Kernel", "name", wait => opCell(wait.op)],
      ["On", "short", wait => wait.op.how.stream],
      ["Waits for", "name", wait => opCell(wait.awaited)],
      ["On", "short", wait => wait.awaited.how.stream],
      ["Because", "quiet", wait => readsOutputOf(wait) ? "it reads its output" : "they use the same bytes"],
    ], {choose: wait => showOp(wait.op)}));
}
