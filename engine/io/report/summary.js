// The figures and tables around the map.

function showHeadline(plan) {
  const {peak, lowerBound, capacity} = plan, savings = Object.values(plan.savings ?? {});
  const excess = peak === lowerBound ? "at the lower bound"
    : `${humanBytes(peak - lowerBound)} (${percent(peak - lowerBound, lowerBound)}) over the bound`;
  const bound = ["Lower bound", lowerBound, "the most bytes live at once"];
  const figures = plan.isGraph ? [
    ["Arena", plan.end, `in ${counted(plan.segments.length, "segment")}`],
    [plan.regions.some(region => region.name === "fixed") ? "Reuse region, with fixed" : "Reuse region", peak, excess],
    bound,
    ["Shared, not allocated", sumOf(savings, saving => saving.bytes),
     `by ${counted(sumOf(savings, saving => saving.count), "op")}`],
  ] : [
    ["Peak", peak, excess + (plan.optimal ? ", proved optimal" : "")],
    bound,
    capacity !== undefined && ["Capacity", capacity, `${humanBytes(capacity - peak)} to spare`],
    ["Without reuse", sumOf(plan.items, item => item.size), "all buffers end to end"],
  ];
  document.title = `${plan.title} · npurules`;
  byId("title").textContent = plan.title;
  byId("subtitle").textContent = plan.isGraph
    ? `${plan.target} · ${counted(plan.ops.length, "op")} · ${counted(plan.count, "tensor")} in the arena`
    : counted(plan.count, "buffer");
  byId("figures").append(...figures.filter(Boolean).map(([name, bytes, remark]) => element("div", {className: "figure"},
    note(name), element("strong", {title: `${grouped(bytes)} bytes`}, humanBytes(bytes)), note(remark))));
}

function showCautions(plan, {times}) {
  const cautions = plan.kernels.filter(kernel => kernel.caution).map(kernel =>
    [`${kernel.name}, for ${firstFew([...kernel.users], concat => concat.op.name)}`, kernel.caution]);
  if (![plan.end, times[0], times.at(-1)].every(Number.isSafeInteger))
    cautions.push(["this page", "numbers beyond 2^53 are rounded here; the plan itself has them exactly"]);
  byId("cautions").hidden = cautions.length === 0;
  byId("cautions").append(pagedTable(cautions,
    [["About", "name", ([subject]) => subject], ["Caution", "prose", ([, text]) => text]], {pageSize: 3}));
}

function showAlive(plan, profile, map) {
  const {time} = map, atPeak = time === profile.peakTime, op = plan.ops?.[time];
  const {holders, reserved} = holdersAt(plan, time, byId("lasting").checked);
  const held = sumOf(holders, holder => holder.size);
  const rest = reserved > held ? `, and ${humanBytes(reserved - held)} of padding or reserved room` : "";
  byId("alive-title").textContent = `Alive at ${atPeak ? "the peak" : momentName(plan, time)}`;
  byId("to-peak").hidden = atPeak;
  byId("alive-note").textContent = reserved === 0 ? "Nothing is alive."
    : `At ${momentName(plan, time)}${op ? `, ${opName(op)}` : ""}: ` +
      `${humanBytes(held)} in ${counted(holders.length, plan.noun)}${rest}.`;
  byId("holders").replaceChildren(pagedTable(holders, [
    ["Name", "name", ({item}) => nameCell(item)],
    plan.isGraph && ["Type", "quiet", ({item}) => typeOf(item)],
    ["Alive", "quiet", ({item}) => lifeOf(plan, item)],
    !plan.isGraph && ["Offset", "number quiet", ({item}) => grouped(item.offset)],
    holders.some(({sharers}) => sharers) &&
      ["Shared with", "number quiet", ({sharers}) => sharers > 0 && grouped(sharers)],
    ["Size", "number", ({size}) => humanBytes(size)],
    ["", "share", ({item, size}) => bar(size, holders[0].size, item.colour)],
    ["Share", "number quiet", ({size}) => percent(size, reserved)],
  ], {choose: ({item}) => map.reveal(item)}));
}

function showSavings({views, inPlace, overwrites}) {
  const kinds = [
    {name: "Views", colour: "view", ...views},
    {name: "In-place concats", colour: "concat", ...inPlace},
    {name: "Overwrites", colour: "overwrite", ...overwrites},
  ];
  byId("savings").hidden = false;
  byId("savings").append(
    note("Outputs that needed no memory of their own. They are not all alive at once, so the arena shrinks by less."),
    pagedTable(kinds, [
      ["Kind", "", kind => [swatch(kind.colour), kind.name]],
      ["Ops", "number", kind => grouped(kind.count)],
      ["Bytes", "number", kind => humanBytes(kind.bytes)],
      ["", "share", kind => bar(kind.bytes, mostOf(kinds, other => other.bytes), kind.colour)],
    ]));
}

function showSegments(plan, map) {
  byId("segments").hidden = plan.segments.length === 0;
  byId("segments").append(pagedTable(plan.segments, [
    ["Segment", "", ({index, fixed}) => `#${index}${fixed ? ", fixed address" : ""}`],
    ["Offset", "number quiet", ({offset}) => grouped(offset)],
    ["Size", "number", ({size}) => humanBytes(size)],
    ["", "share", ({size}) => bar(size, plan.end, "input")],
  ], {choose: segment => map.showAddresses(segment)}));
}
