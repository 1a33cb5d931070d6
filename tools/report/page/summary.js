// The figures and tables around the map.

function showTitle() {
  const {title, target, ops, items, tensors} = report;
  document.title = `${title} · npurules`;
  byId("title").textContent = title;
  byId("subtitle").textContent = !target ? counted(items.length, "buffer")
    : `${target} · ${counted(ops.length, "op")} · ${counted(tensors.length, "tensor")}, ` +
      `${grouped(sumOf(tensors, tensor => !tensor.unplaced))} with an address`;
}

function showSpaces(current) {
  const plans = [...report.plans];
  for (let {graph} = current; graph?.owner; graph = graph.owner.graph)
    plans.splice(report.plans.length, 0, graph.plans[0]);
  byId("spaces").hidden = plans.length < 2;
  fill(byId("spaces"), plans.length > 1 && plans.map(plan => tab(plan === current, () => map.show(plan),
    element("strong", {}, planName(plan)), ` ${humanBytes(plan.end)}`,
    plan.capacity !== undefined && ` of ${humanBytes(plan.capacity)}`,
    plan === report.fastest && element("span", {className: "badge"}, "fastest"))));
}

function capacityFigure({capacity, addresses, end, graph, declared}) {
  if (capacity === undefined)
    return graph && ["Capacity", "None", graph.owner ? "it lies in a workspace of its op"
      : addresses !== undefined ? ["only the reach of an address bounds it · ", placeOf(declared)]
      : declared.rule === "arena" ? [code("--capacity"), " sets one"] : ["none is given at ", placeOf(declared)]];
  const device = report.rules?.device_memory, isArena = declared?.rule === "arena";
  const source = !graph || isArena && capacity === graph.asked.capacity ? code("--capacity")
    : isArena && capacity === device?.value ? [code("device_memory"), " ", placeOf(device)] : placeOf(declared);
  return ["Capacity", capacity, [`${humanBytes(capacity - end)} to spare · `, source]];
}

// Each is a name, bytes or a text, and a remark.
function showFigureCards(id, figures) {
  const figure = value => typeof value === "string" ? element("strong", {}, value)
    : element("strong", {title: `${grouped(value)} bytes`}, humanBytes(value));
  byId(id).hidden = false;
  fill(byId(id), figures.filter(Boolean).map(([name, value, remark]) =>
    element("div", {className: "figure"}, note(name), figure(value), note(remark))));
}

function costRemark(plan) {
  const {fastest} = plan.graph, cost = `moved by kernels, at cost ${grouped(plan.cost)}`;
  return !fastest ? cost : plan === fastest ? `${cost}: this is the fastest space`
    : `${cost} a byte, against ${grouped(fastest.cost)} in ${fastest.name}`;
}

function showFigures(plan) {
  const {end, lowerBound} = plan, lasting = plan.regions.filter(({name}) => REGION_NAMES.indexOf(name) >= 2);
  const over = end - sumOf(lasting, region => region.size) - lowerBound;
  const excess = over === 0 ? "at the lower bound"
    : `${humanBytes(over)} (${percent(over, lowerBound)}) over the bound`;
  const planned = plan.regions.some(({name}) => name === "fixed") ? "reuse and fixed" : "reuse";
  const shares = [{name: planned, size: lowerBound + over}, ...lasting];
  const figures = plan.isGraph ? [
    [`Size of the ${fullName(plan)}`, end,
     lasting.length ? shares.map(({name, size}) => `${humanBytes(size)} ${name}`).join(" + ") : excess],
    lasting.length ? [`Lower bound for ${planned}`, lowerBound, `the most live at once; the plan is ${excess}`]
      : ["Lower bound", lowerBound, "the most live at once"],
    capacityFigure(plan),
    ["Traffic", plan.traffic, costRemark(plan)],
  ] : [
    ["Peak", end, excess + (plan.optimal ? ", proved optimal" : "")],
    ["Lower bound", lowerBound, "the most live at once"],
    capacityFigure(plan),
    ["Without reuse", sumOf(plan.items, item => item.size), "all buffers end to end"],
  ];
  showFigureCards("figures", figures);
}

function showCautions({end, profile: {times}}) {
  const cautions = (report.kernels ?? []).filter(kernel => kernel.caution).map(kernel =>
    [[`${kernel.name}, for `, firstFew([...kernel.users], op => op.name)], kernel.caution]);
  if (![end, times[0], times.at(-1)].every(Number.isSafeInteger))
    cautions.push(["this page", "numbers beyond 2^53 are rounded here; the plan itself has them exactly"]);
  showSection("cautions", cautions.length > 0, pagedTable(cautions,
    [["About", "name", ([subject]) => subject], ["Caution", "prose", ([, text]) => text]], {pageSize: 3}));
}

function showHolders() {
  const {plan, time} = map, isFullest = time === plan.fullest;
  const {holders, reserved} = holdersAt(plan, time, byId("lasting").checked);
  const held = sumOf(holders, holder => holder.size);
  const rest = reserved > held ? `, and ${humanBytes(reserved - held)} of padding or reserved room` : "";
  byId("alive-title").textContent =
    `Largest blocks at ${isFullest ? `the fullest ${tickOf(plan)}` : momentName(plan, time)}`;
  byId("to-fullest").hidden = isFullest;
  byId("lasting-choice").hidden = !plan.strips.some(strip => strip.lasting);
  fill(byId("alive-note"), reserved === 0 ? "Nothing is alive." : [
    `At ${momentName(plan, time)}`, happening(plan, time, op => link(opName(op), () => showOp(op))),
    `: ${humanBytes(held)} in ${counted(holders.length, plan.noun)}${rest}.`]);
  const roleOf = ({item, now}) => item.role && item.role + (now === item ? "" : `, now ${now.name}`);
  fill(byId("holders"), pagedTable(holders, [
    ["Name", "name", ({item}) => nameCell(item)],
    holders.some(roleOf) && ["Graph's", "quiet short", roleOf],
    plan.isGraph && ["Type", "quiet", ({item}) => typeOf(item)],
    ["Alive", "quiet", ({now}) => now.block?.lasting ? "held throughout" : lifeOf(plan, now)],
    !plan.isGraph && ["Offset", "number quiet", ({item}) => grouped(item.offset)],
    holders.some(({now}) => now.rows) && ["Rows held", "number quiet", ({now: {rows}, size}) =>
      rows && `${grouped(Math.ceil(size / rows.bytes))} of ${grouped(rows.count)}`],
    holders.some(({sharers}) => sharers?.size) &&
      ["Shared with", "number quiet", ({sharers}) => sharers.size > 0 && grouped(sharers.size)],
    holders.some(({size, filled}) => size > filled) &&
      ["Elements", "number quiet", ({filled}) => humanBytes(filled)],
    ["Size", "number", ({size}) => humanBytes(size)],
    ["", "share", ({item, size}) => bar(size, holders[0].size, item.colour)],
    ["Share", "number quiet", ({size}) => percent(size, reserved)],
  ], {choose: ({item}) => map.reveal(item)}));
}

function showSavings({savings}) {
  const kinds = [["Views", "view"], ["Joined in place", "joined"], ["Overwrites", "overwrite"]]
    .map(([name, colour], i) => ({name, colour, ...savings[i]}));
  showSection("savings", kinds.some(kind => kind.count > 0),
    note("Outputs that needed no memory of their own. They are not all alive at once, so the plan shrinks by less."),
    pagedTable(kinds, [
      ["Kind", "", kind => [swatch(kind.colour), kind.name]],
      ["Ops", "number", kind => grouped(kind.count)],
      ["Bytes", "number", kind => humanBytes(kind.bytes)],
      ["", "share", kind => bar(kind.bytes, mostOf(kinds, other => other.bytes), kind.colour)],
    ]));
}

function showSegments(plan) {
  showSection("segments", plan.segments.length > 0, pagedTable(plan.segments, [
    ["Segment", "", ({index, fixed}) => `#${index}${fixed ? ", fixed address" : ""}`],
    ["Offset", "number quiet", ({offset}) => grouped(offset)],
    ["Size", "number", ({size}) => humanBytes(size)],
    ["", "share", ({size}) => bar(size, plan.end, "input")],
  ], {choose: segment => map.showAddresses(segment)}));
}

function showKernels({kernels}) {
  const memory = report.rules.local_memory_name, ub = report.rules[memory]?.value;
  showSection("kernels", kernels.length > 0,
    note("A tile's inputs, output and scratch", ub && `, out of ${humanBytes(ub)} of ${memory}`, "."),
    pagedTable([...kernels].sort((a, b) => b.ubBytes - a.ubBytes), [
      ["Kernel", "code", kernel => kernel.name],
      ["Variant", "", kernel => kernel.variant],
      ["Used by", "name", kernel => firstFew([...kernel.users], op => op.name)],
      ["Bytes", "number", kernel => humanBytes(kernel.ubBytes)],
      ub && ["", "share", kernel => bar(kernel.ubBytes, ub, "own")],
      ub && ["Share", "number quiet", kernel => percent(kernel.ubBytes, ub)],
    ], {choose: kernel => showOp([...kernel.users][0])}));
}
