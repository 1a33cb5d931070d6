// What the flags of `compile` have saved, and what others would.

const strongBytes = bytes => element("strong", {}, humanBytes(bytes));
const isWorthSaying = (estimate, {plans: [arena]}) => estimate > arena.end / 100; // less may be lost in packing

function ofOrder(graph) {
  const {asked, saves, reordered} = graph;
  const flag = code(asked.reorder || !reordered ? "--reorder" : "--smallest");
  return reordered ? [flag, " has chosen this order, which saves ", strongBytes(saves.reordering), "."]
    : asked.reorder ? [flag, " found no better order."]
    : !asked.smallest && isWorthSaying(saves.reordering, graph) &&
      [flag, " would save about ", strongBytes(saves.reordering), "."];
}

function ofStripes(graph) {
  const {asked, saves, groups} = graph;
  const ops = counted(sumOf(groups, group => group.ops.length), "op"), flag = code("--smallest");
  if (groups.length === 0)
    return asked.smallest ? [flag, " found no stripes that make it smaller."]
      : isWorthSaying(saves.stripes, graph) &&
        [flag, " would save about ", strongBytes(saves.stripes), ", by running ops in stripes."];
  if (!asked.smallest)
    return [code(asked.feed ? "--feed" : "--capacity"), ` runs ${ops} in stripes; `, flag, " may find a smaller plan."];
  return [flag, ` runs ${ops} in stripes, which saves `, strongBytes(saves.stripes),
          asked.feed && [" more than ", code("--feed"), " alone"], "."];
}

const ofFeeding = graph => isWorthSaying(graph.saves.feeding, graph) &&
  [code("--smallest --feed"), " would save about ", strongBytes(graph.saves.feeding), " more than ",
   code("--smallest"), ", since inputs then come piece by piece."];

const ofShares = ({saves, shares}) => shares &&
  [code(shares), " would save ", strongBytes(saves.sharing), ", if those outputs may replace their inputs."];

function flagList({graph, readOnly}) {
  const lines = [ofOrder, ofStripes, ofFeeding, ofShares].map(lineOf => lineOf(graph)).filter(Boolean);
  return !graph.owner && !readOnly && lines.length > 0 &&
    element("ul", {id: "flags"}, lines.map(line => element("li", {}, line)));
}
