// What the flags of `compile` have saved, and what others would.

const strongBytes = bytes => element("strong", {}, humanBytes(bytes));

function ofOrder({asked, saves, reordered}) {
  const flag = code(asked.reorder || !reordered ? "--reorder" : "--smallest");
  return reordered ? [flag, " has chosen this order, which saves ", strongBytes(saves.reordering), "."]
    : asked.reorder ? [flag, " found no better order."]
    : !asked.smallest && saves.reordering > 0 && [flag, " would save about ", strongBytes(saves.reordering), "."];
}

function ofStripes({asked, saves, groups}) {
  const ops = counted(sumOf(groups, group => group.ops.length), "op"), flag = code("--smallest");
  if (groups.length === 0)
    return asked.smallest ? [flag, " found no stripes that make it smaller."]
      : saves.stripes > 0 && [flag, " would save about ", strongBytes(saves.stripes), ", by running ops in stripes."];
  if (!asked.smallest)
    return [code(asked.feed ? "--feed" : "--capacity"), ` runs ${ops} in stripes; `, flag, " may find a smaller plan."];
  return [flag, ` runs ${ops} in stripes, which saves `, strongBytes(saves.stripes),
          asked.feed && [" more than ", code("--feed"), " alone"], "."];
}

const ofFeeding = ({saves}) => saves.feeding > 0 &&
  [code("--smallest --feed"), " would save about ", strongBytes(saves.feeding), " more than ", code("--smallest"),
   ", since inputs then come piece by piece."];

const ofShares = ({saves, shares}) => shares &&
  ["If outputs may replace their inputs, as state does, this saves ", strongBytes(saves.sharing),
   " (it was compiled to see): ", code(shares)];

function flagList({graph, readOnly}) {
  const lines = [ofOrder, ofStripes, ofFeeding, ofShares].map(lineOf => lineOf(graph)).filter(Boolean);
  return !graph.owner && !readOnly && lines.length > 0 &&
    element("ul", {id: "flags"}, lines.map(line => element("li", {}, line)));
}
