// What the rules' tile searches have found, and what kept each tile from growing.

const pointOfSearch = ({variables}) => joined(variables.map(([name, value]) =>
  element("span", {className: "unbroken"}, `${name} ${grouped(value)}`)), ", ");
const isBound = stoppedBy => stoppedBy !== "cost" && stoppedBy !== "range";

function whyNoLarger(stoppedBy, {footprints}) {
  return stoppedBy === "range" ? "it has no larger value" : stoppedBy === "cost" ? "the next value would cost more"
    : footprints.some(([memory]) => memory === stoppedBy) ? ["the next value does not fit ", code(stoppedBy)]
    : ["the next value breaks ", code(stoppedBy)];
}

// For an op's card.
function searchView(search) {
  const {rule, cost, stoppedEarly, variables, footprints} = search;
  return [
    element("h4", {}, "Tile search ", ruleAt(rule), `, at cost ${grouped(cost)}`),
    stoppedEarly &&
      element("p", {className: "caution"}, "It stopped early: this tile fits, but a cheaper one may exist."),
    pagedTable(variables, [
      ["Variable", "code", ([name]) => name],
      ["Value", "number", ([, value]) => grouped(value)],
      ["Why no larger", "prose", ([, , stoppedBy]) => whyNoLarger(stoppedBy, search)],
    ], {pageSize: 16}),
    pagedTable(footprints, [
      ["Memory", "code", ([memory]) => memory],
      ["Takes", "number", ([, bytes]) => humanBytes(bytes)],
      ["Of", "number quiet", ([, , capacity]) => humanBytes(capacity)],
      ["", "share", ([, bytes, capacity]) => bar(bytes, capacity, "own")],
    ]),
  ];
}

function showSearches({ops}) {
  const searches = ops.flatMap(op => op.searches ?? []);
  const boundsOf = ({variables}) => [...new Set(variables.map(([, , stoppedBy]) => stoppedBy).filter(isBound))];
  const fullestOf = ({footprints}) => [...footprints].sort((a, b) => b[1] / b[2] - a[1] / a[2]).slice(0, 1)
    .map(([memory, bytes, capacity]) => `${memory} ${percent(bytes, capacity)}`);
  showSection("searches", searches.length > 0, pagedTable(searches, [
    ["Op", "name", search => search.op.name],
    ["Search", "code", search => search.rule.rule],
    ["Tile", "prose", pointOfSearch],
    ["Bounded by", "", search => [boundsOf(search).join(", ") || "cost or range",
                                  search.stoppedEarly && element("span", {className: "caution"}, " (stopped early)")]],
    ["Fullest memory", "quiet", fullestOf],
    ["Cost", "number quiet", search => grouped(search.cost)],
  ], {choose: search => showOp(search.op)}));
}
