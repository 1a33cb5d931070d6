// How each concat is carried out, and what its kernels take of the on-chip memory.

const METHODS = ["tiles", "copies", "in place"]; // those with code come first
const NO_CODE = {
  "copies": "Carried out by one strided copy for each input, as listed in plan.json. It has no kernel.",
  "in place": "Its inputs already lie inside its output, so nothing is copied and it has no kernel.",
};

function runSource({kernel, rows, count}, ub) {
  return [
    note(`${kernel.name}: ${counted(count, "tile")} of ${counted(rows, "row")}, ${percent(kernel.ubBytes, ub)} of ub`),
    note(`Variant ${kernel.variant}, chosen by rule "${kernel.rule}" at ${kernel.place}`),
    kernel.caution && element("p", {className: "caution"}, kernel.caution),
    element("pre", {}, kernel.code),
  ].filter(Boolean);
}

function showConcats(plan, map) {
  const concats = METHODS.flatMap(method => plan.concats.filter(concat => concat.method === method));
  const ofKernels = (concat, text) => [...new Set(concat.runs.map(run => text(run.kernel)))].join(", ");
  const ruleOf = ({rule, place}) => `${rule} (${place})`;
  const source = element("div", {className: "source"});
  const choose = ({op, method, runs, rule, place}) => source.replaceChildren(
    element("div", {className: "heading"}, element("h3", {}, op.name),
      op.output && element("button", {onclick: () => map.reveal(op.output)}, "Show on the map")),
    ...runs.length ? runs.flatMap(run => runSource(run, plan.ub)) :
      [note(NO_CODE[method]), note(`Lowered by rule "${rule}" at ${place}`)]);
  const table = pagedTable(concats, [
    ["Op", "name", concat => concat.op.name],
    ["Inputs", "number", concat => grouped(concat.inputCount)],
    ["Variant", "", concat => ofKernels(concat, kernel => kernel.variant) || concat.method],
    ["Rule", "code", concat => ofKernels(concat, ruleOf) || ruleOf(concat)],
    ["Output", "number", ({op}) => op.output && humanBytes(op.output.size)],
  ], {choose});
  const [tiled, copied, inPlace] = METHODS.map(method => grouped(sumOf(concats, concat => concat.method === method)));
  byId("concats").hidden = concats.length === 0;
  byId("concats").append(note(`${tiled} on the chip, ${copied} as strided copies, ${inPlace} in place.`),
    element("div", {className: "columns"}, table, source));
  table.querySelector("tbody tr")?.click();
}

function showKernels({kernels, ub}) {
  byId("kernels").hidden = kernels.length === 0;
  byId("kernels").append(
    note(`A tile's inputs, output and scratch, out of ${humanBytes(ub)} of ub.`),
    pagedTable([...kernels].sort((a, b) => b.ubBytes - a.ubBytes), [
      ["Kernel", "code", kernel => kernel.name],
      ["Variant", "", kernel => kernel.variant],
      ["Used by", "name", kernel => firstFew([...kernel.users], concat => concat.op.name)],
      ["ub", "number", kernel => humanBytes(kernel.ubBytes)],
      ["", "share", kernel => bar(kernel.ubBytes, ub, "own")],
      ["Share", "number quiet", kernel => percent(kernel.ubBytes, ub)],
    ]));
}
