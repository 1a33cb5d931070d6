// What a network takes: RAM, flash, and the work of each op.

function showFootprint() {
  const {network, plans, ops} = report;
  const spaces = readOnly => plans.filter(plan => plan.end > 0 && plan.readOnly === readOnly);
  const names = list => list.map(plan => plan.name).join(" + ");
  const derived = network.flash - network.unplaced - sumOf(spaces(true), plan => plan.end);
  const constants = [derived > 0 && "packed constants", network.unplaced > 0 && "constants of the caller's ops",
                     names(spaces(true)) && `space ${names(spaces(true))}`];
  showFigureCards("footprint", [
    ["RAM", network.ram, `${names(spaces(false)) || "arena"}, without the stack`],
    ["Flash for constants", network.flash,
     `${constants.filter(Boolean).join(" + ") || "no constants"}; code and its tables come on top`],
    network.macs > 0 && ["MACs", humanCount(network.macs),
                         `${grouped(network.macs)} in ${counted(sumOf(ops, op => op.how.macs > 0), "op")}`],
    network.weightBytes > 0 && ["Weights", network.weightBytes, "with biases, as the model has them"],
  ]);
}

const kernelRule = ({variant, lowering}) => variant ?? lowering;

// For an op's card.
function workFacts({how, graph, from, rewrites}) {
  return {
    "MACs": how.macs > 0 && `${grouped(how.macs)}, ${percent(how.macs, graph.network.macs)} of all`,
    "Weights": how.weightBytes > 0 && exactBytes(how.weightBytes),
    "Kernel": how.variant && ruleAt(how.variant),
    "Unit": how.unit,
    "Made by": rewrites && firstFew(rewrites, ruleAt),
    "Stands for": from && firstFew(from, name => name),
  };
}

function showRewrites({ops}) {
  const made = new Map();
  for (const op of ops)
    op.rewrites?.forEach(rule => made.has(rule) ? made.get(rule).push(op) : made.set(rule, [op]));
  showSection("rewrites", made.size > 0, note("The plan is of the rewritten graph, which is in graph.json."),
    pagedTable([...made], [
      ["Rewrite", "", ([rule]) => ruleAt(rule)],
      ["Ops", "number", ([, itsOps]) => grouped(itsOps.length)],
      ["It made", "prose", ([, itsOps]) => firstFew(itsOps, opLink)],
    ]));
}

const WORK_ORDERS = {
  "Most MACs": (a, b) => b.how.macs - a.how.macs,
  "Most weights": (a, b) => b.how.weightBytes - a.how.weightBytes,
  "Run order": (a, b) => a.step - b.step,
};

function showWork(graph, order = "Most MACs") {
  byId("work").hidden = !(graph.network?.macs || graph.network?.weightBytes);
  if (byId("work").hidden)
    return;
  const ops = graph.ops.filter(op => op.how.action === "kernel").sort(WORK_ORDERS[order]);
  const most = mostOf(ops, op => op.how.macs);
  fill(byId("work-orders"),
    Object.keys(WORK_ORDERS).map(name => tab(name === order, () => showWork(graph, name), name)));
  fill(byId("work-list"), pagedTable(ops, [
    ["#", "number quiet", op => grouped(op.step)],
    ["Op", "name", op => op.name],
    ["Type", "short", op => op.type],
    ["MACs", "number", ({how}) => how.macs > 0 && humanCount(how.macs)],
    ["", "share", ({how}) => bar(how.macs, most, "own")],
    ["Weights", "number", ({how}) => how.weightBytes > 0 && humanBytes(how.weightBytes)],
    ["Kernel", "", ({how}) => kernelRule(how) ? ruleAt(kernelRule(how)) : how.unit ? `on ${how.unit}` : "the caller's"],
    ops.some(op => op.rewrites?.length) && ["Made by", "", op => op.rewrites?.map(({rule}) => rule).join(", ")],
  ], {choose: showOp}));
}
