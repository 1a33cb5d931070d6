// What the page says about one item, or one moment.

const momentName = (plan, time) => `${plan.isGraph ? "op" : "time"} ${grouped(time + 0)}`;
const opName = op => `${op.name} (${op.type})`;
const typeOf = item => item.dtype ? `${item.dtype} ${item.bounded ? "at most " : ""}[${item.shape.join(" × ")}]` : "";
const planName = ({name, graph}) => graph.owner ? `${graph.title} of ${graph.owner.name}` : name;
const fullName = plan => (plan.graph.owner ? "body " : plan.name === "arena" ? "" : "space ") + planName(plan);
const nameCell = item => [swatch(item.colour), item.name];

function lifeOf(plan, {lower, upper}) {
  if (!plan.isGraph)
    return `[${grouped(lower)}, ${grouped(upper)})`;
  return upper - lower === 1 ? `op ${grouped(lower)}` : `ops ${grouped(lower)}–${grouped(upper - 1)}`;
}

function firstFew(items, textOf) {
  const rest = items.length - 3;
  return [joined(items.slice(0, 3).map(textOf), ", "), rest > 0 && ` and ${grouped(rest)} more`];
}

function factList(facts) {
  return element("dl", {}, Object.entries(facts).filter(([, value]) => [value].flat(Infinity).some(Boolean))
    .map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value))));
}

const card = (heading, facts) => [element("h3", {}, heading), factList(facts)];

// `--set` has no line.
const placeOf = ({file, line}) => element("span", {className: "place"}, line ? `${file}:${line}` : file);
const ruleAt = rule => [code(rule.rule), " ", placeOf(rule)];

// A name as one word of a command.
const shellWord = text => /^[\w./:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function whyUnplaced({unplaced, inside, offset}) {
  const rules = report.rules.tensor_spaces.filter(({gives}) => gives && Object.keys(gives).length === 0);
  return {
    empty: "It has no elements, so it needs no address.",
    unused: "No op reads or writes it, so it needs no address.",
    outer: "It belongs to the graph around this body.",
    view: `It is a view at byte ${grouped(offset)} of "${inside?.name}", which has no address here.`,
    constant: ["It is a constant that is given no space", citeRules(rules, ", by", ""), ". The caller keeps it."],
  }[unplaced] ?? unplaced;
}

function itemCard(item, otherFacts) {
  const {plan, inside, op} = item;
  if (!plan)
    return card(nameCell(item),
      {"Not on the map": whyUnplaced(item), "Size": exactBytes(item.size), "Type": typeOf(item)});
  const segment = plan.segments.find(({offset, size}) => offset <= item.offset && item.offset < offset + size);
  const pieceText = ([lower, upper, low, high]) =>
    lifeOf(plan, {lower, upper}) + (high - low < item.size ? ` bytes ${grouped(low)}:${grouped(high)}` : "");
  return card(nameCell(item), {
    "Size": exactBytes(item.size),
    "Type": typeOf(item),
    "Layout": item.layout && (item.layout !== "dense" || item.dense !== item.size) &&
      `${item.layout}, for ${humanBytes(item.dense)} of elements`,
    "Offset": exactBytes(item.offset),
    "Alive": lifeOf(plan, item),
    "Holds": item.pieces && (item.pieces.length ? firstFew(item.pieces, pieceText) : "nothing"),
    "Op": op && link(opName(op), () => showOp(op)),
    "Kind": [...new Set([item.colour !== "own" && ORIGINS[item.colour], item.role && `graph ${item.role}`,
                         item.donated && "donated"])].filter(Boolean).join(", "),
    [item.colour === "overwrite" ? "Takes the place of" : "Lies in"]: inside &&
      inside.name + (item.colour === "part" ? `, at byte ${grouped(item.offset - inside.offset)}` : ""),
    "Space": report.plans.length > 1 && plan.name,
    "Region": plan.regions.length > 0 && item.block.region + (segment ? `, segment #${segment.index}` : ""),
    ...otherFacts,
  });
}

// `boxes` lie under the pointer, front first.
function boxCard(plan, [front, ...behind]) {
  const reason = plan.isGraph ? "reserved with this tensor's block" : "a gap, free for others";
  return itemCard(front.item, {
    "Here": front.colour === "reserved" && reason,
    "Also here": firstFew(behind.filter(box => box.colour !== "reserved"), box => box.item.name),
  });
}

function momentCard(plan, time) {
  const op = plan.graph?.ops[time];
  return card(momentName(plan, time), {
    "Op": op && opName(op),
    "Live": exactBytes(plan.profile.bytesAt(time)),
    "Click": "to list what is held",
  });
}
