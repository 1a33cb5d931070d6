// The ops in run order, and what became of the chosen one.

const isGenerated = ({how}) => Boolean(how.code || how.tiling);
const OP_KINDS = {
  "All": () => true,
  "Generated": isGenerated,
  "No copy": op => op.how.action !== "kernel",
  "Left to the caller": op => op.how.action === "kernel" && !isGenerated(op),
  "In stripes": op => op.stripes !== null,
  "Rewritten": op => op.from !== null,
  "With bodies": op => op.bodies !== null,
};

function outcomeOf(op) {
  const {action, code, runs, tiling} = op.how;
  return action !== "kernel" ? action : runs.length ? [...new Set(runs.map(run => run.kernel.variant))].join(", ")
    : code ? kernelRule(op.how).rule : tiling ? "copies" : op.overwrites.length ? "kernel, overwrites" : "kernel";
}

function bodyLink(body) {
  return link(`${body.title} (${humanBytes(body.plans[0].end)})`, () => {
    map.show(body.plans[0]);
    map.bringIntoView();
  });
}

function movesTable(op) {
  const list = numbers => `[${numbers.join(", ")}]`;
  const side = (offset, strides) => `${offset} + i·${list(strides)}`;
  const moves = op.moves.map(([input, output, sourceOffset, offset, extents, sourceStrides, strides]) => ({
    from: input < 0 ? "zeros" : op.inputs[input].name, reads: input >= 0 && side(sourceOffset, sourceStrides),
    to: op.outputs[output].name, writes: side(offset, strides), extents: list(extents),
  }));
  const heading = `${counted(moves.length, "move")}, in elements, for each index i within the extents`;
  return [element("h4", {}, heading), pagedTable(moves, [
    ["From", "name", move => move.from],
    op.outputs.length > 1 && ["To", "name", move => move.to],
    ["Extents", "code", move => move.extents],
    ["Reads", "code", move => move.reads],
    ["Writes", "code", move => move.writes],
  ], {pageSize: 6})];
}

function runView({kernel, rows, count}) {
  return [
    element("h4", {}, `Tile routine ${kernel.name}: ${counted(count, "tile")} of ${counted(rows, "row")}`),
    note(`Variant ${kernel.variant}, in ${humanBytes(kernel.ubBytes)} on the chip, by rule `, ruleAt(kernel.rule)),
    kernel.caution && element("p", {className: "caution"}, kernel.caution),
    element("pre", {}, kernel.code),
  ];
}

function roomFor(op) {
  const {widths, room} = op.trace?.find(event => event.decision === "tile_buffers")?.result ?? {};
  const row = widths && sumOf(widths, width => width);
  return [row > room && ` A row of its inputs and output takes ${humanBytes(row)}, of ${humanBytes(room)}.`,
          report.rules.local_memory_name && [" See ", setting(report.rules.local_memory_name), "."]];
}

// A reason is about the unit, on a target that has units.
function whyLeft({how: {reason, unit, type, family}}) {
  if (unit)
    return note(`The caller supplies its kernel, on the unit ${unit}. `, reason && sentence(reason));
  return element("p", {className: reason ? "caution" : ""}, "The caller supplies its kernel. ",
    reason ? sentence(reason) : ["No rule of ", code("op_code"), ` on ${report.target} gives code for `,
                                 family ? "its moves." : `an op of the type ${type}.`]);
}

// Where the engine overruled a rule, the reason is the cause, and the rule only says what was wanted.
function opView(op) {
  const {action, rule, veto, family, lowering, tiling, runs, entry, blocks} = op.how;
  const overruled = veto && (tiling && runs.length === 0 && !veto.startsWith("it is a kernel") ? tiling : rule);
  const by = (what, chooser) => chooser === overruled ? what : [what, ", by rule ", ruleAt(chooser)];
  return [
    element("h3", {}, opName(op)),
    veto && element("p", {className: "caution"}, sentence(veto), " This overrules ",
      ruleAt(overruled), ".", overruled === tiling && roomFor(op)),
    action === "kernel" && !isGenerated(op) && whyLeft(op),
    factList({
      "Runs as": `op ${grouped(op.step)}${op.index === op.step ? "" : `; the graph has it at ${grouped(op.index)}`}`,
      "Action": by(action, rule),
      "Family": family && ruleAt(family),
      "Lowering": [lowering && ruleAt(lowering), lowering && tiling && "; ",
                   tiling && (tiling.rule === rule.rule && tiling.line === rule.line ? "strided copies"
                     : by(runs.length ? "tiles" : "strided copies", tiling))],
      "Entry": entry && [code(entry), ` in ${counted(blocks, "block")}`],
    }),
    factList(workFacts(op)),
    factList({
      "Reads": firstFew(op.inputs, tensorLink),
      "Writes": firstFew(op.outputs, tensorLink),
      "Overwrites": firstFew(op.overwrites, ([, input]) => tensorLink(op.inputs[input])),
      "Bodies": op.bodies && joined(op.bodies.map(bodyLink), ", "),
    }),
    factList(scheduleFacts(op)),
    op.searches?.map(searchView),
    op.moves.length > 0 && movesTable(op),
    op.how.code && [element("h4", {}, "Code"), element("pre", {}, op.how.code.startsWith("(") && entry, op.how.code)],
    runs.map(runView),
    decisionsOf(op),
  ];
}

// What the filter finds an op by.
function wordsOf(op) {
  const {family, stream, unit} = op.how;
  return op.words ??= typable([op.name, op.type, family?.rule, kernelRule(op.how)?.rule, stream, unit, op.from,
                               op.rewrites?.map(({rule}) => rule)].flat().join("\0"));
}

class OpList {
  constructor() {
    Object.assign(this, {graph: null, kind: "All", chosen: null});
    byId("op-filter").oninput = () => Object.assign(this, {kind: "All"}).list();
  }

  show(graph) {
    if (graph === this.graph)
      return;
    const {ops} = this.graph = graph, moved = sumOf(ops, op => op.index !== op.step);
    this.kinds = Object.keys(OP_KINDS).filter(kind => ops.some(OP_KINDS[kind]));
    this.kind = ops.some(isGenerated) ? "Generated" : "All";
    byId("ops").hidden = ops.length === 0;
    byId("op-note").textContent = moved ? `Reordered: ${counted(moved, "op")} run out of their place in the graph.`
      : "They run in the graph's order.";
    byId("op-filter").value = "";
    this.list();
  }

  list() {
    const {graph, kind} = this, wanted = typable(byId("op-filter").value).trim();
    const found = wanted ? graph.ops.filter(op => wordsOf(op).includes(wanted)) : graph.ops;
    const ops = found.filter(OP_KINDS[kind]);
    if (!ops.includes(this.chosen))
      this.choose(ops[0]);
    fill(byId("op-kinds"), this.kinds.map(name => tab(name === kind, () => Object.assign(this, {kind: name}).list(),
      `${name} ${grouped(sumOf(found, OP_KINDS[name]))}`)));
    const lack = found.length ? `None of this kind; ${counted(found.length, "op")} under All.` : "No such op.";
    fill(byId("op-list"), ops.length === 0 && note(lack), pagedTable(ops, [
      ["#", "number quiet", op => grouped(op.step)],
      graph.reordered && ["Was", "number quiet", op => op.index !== op.step && grouped(op.index)],
      ["Op", "name", op => op.name],
      ["Type", "short", op => op.type],
      ops.some(op => op.how.family) && ["Family", "quiet", op => op.how.family?.rule],
      ["Becomes", "", op => [outcomeOf(op), op.how.veto && element("span", {className: "caution"}, " (overruled)")]],
    ], {chosen: this.chosen, pageSize: 15, choose: op => {
      this.choose(op);
      byId("op").firstChild.scrollIntoView({block: "nearest"});
    }}));
  }

  choose(op) {
    this.chosen = op;
    byId("op").hidden = !op;
    fill(byId("op"), op && opView(op));
  }
}

function showOp(op) {
  if (op.graph !== map.plan.graph)
    map.show(op.graph.plans[0]);
  byId("op-filter").value = "";
  opList.kind = OP_KINDS[opList.kind](op) ? opList.kind : "All";
  opList.choose(op);
  opList.list();
  byId("ops").scrollIntoView();
}
