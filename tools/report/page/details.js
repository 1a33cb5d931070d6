// What the page says about one item, or one moment.

const momentName = (plan, time) => `${tickOf(plan)} ${grouped(time + 0)}`;
const opName = op => `${op.name} (${op.type})`;
const typeOf = item => item.dtype ? `${item.dtype} ${item.bounded ? "at most " : ""}[${item.shape.join(" × ")}]` : "";
const planName = ({name, graph}) => graph.owner ? `${graph.title} of ${graph.owner.name}` : name;
const fullName = plan => (plan.graph.owner ? "body " : plan.name === "arena" ? "" : "space ") + planName(plan);
const opLink = op => link(op.name, () => showOp(op));
const tensorLink = tensor => tensor ? link(tensor.name, () => map.reveal(tensor)) : "(none)";
const nameCell = item => [swatch(item.colour), item.name];

function lifeOf(plan, {lower, upper}) {
  if (!plan.isGraph)
    return `[${grouped(lower)}, ${grouped(upper)})`;
  return upper - lower === 1 ? momentName(plan, lower) : `${tickOf(plan)}s ${grouped(lower)}–${grouped(upper - 1)}`;
}

function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => [value].flat(Infinity).some(Boolean));
  return known.length > 0 && element("dl", {}, known
    .map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value))));
}

const card = (heading, facts) => [element("h3", {}, heading), factList(facts)];

// `--set` has no line.
const placeOf = ({file, line}) => element("span", {className: "place"}, line ? `${file}:${line}` : file);
const ruleAt = rule => [code(rule.rule), " ", placeOf(rule)];

// A name as one word of a command.
const shellWord = text => /^[\w./:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function whyUnplaced(tensor) {
  const {unplaced, inside, offset, rule} = tensor, readers = report.ops.filter(op => op.inputs.includes(tensor));
  return {
    empty: "It has no elements, so it needs no address.",
    unused: "No op reads or writes it, so it needs no address.",
    rewritten: "A rewrite has left it unused.",
    outer: "It belongs to the graph around this body.",
    view: `It is a view at byte ${grouped(offset)} of "${inside?.name}", which has no address here.`,
    constant: ["It is a constant that is given no space", rule && [", by rule ", ruleAt(rule)], ". ",
      readers.length > 0 && readers.every(({how}) => how.code && how.weightBytes > 0)
        ? ["What is needed of it is in the code of ", firstFew(readers, opLink), "."] : "The caller keeps it."],
  }[unplaced] ?? unplaced;
}

function rowsOfTensor(tensor) {
  const {rows} = tensor, held = mostHeld([tensor]) / rows.bytes;
  return `${grouped(rows.count)} of ${humanBytes(rows.bytes)}, at most ${grouped(held)} held at once` +
    (rows.apart ? ", each in a place of its own" : "") + (rows.fed ? "; the caller feeds them" : "");
}

function itemCard(item, otherFacts) {
  const {plan, inside, op} = item;
  if (!plan)
    return card(nameCell(item),
      {"Not on the map": whyUnplaced(item), "Size": exactBytes(item.size), "Type": typeOf(item)});
  const segment = !item.rows?.apart &&
    plan.segments.find(({offset, size}) => offset <= item.offset && item.offset < offset + size);
  const pieceText = ([lower, upper, low, high]) =>
    lifeOf(plan, {lower, upper}) + (high - low < item.size ? ` bytes ${grouped(low)}:${grouped(high)}` : "");
  return card(nameCell(item), {
    "Size": exactBytes(item.size),
    "Type": typeOf(item),
    "Layout": item.layout && (item.layout !== "dense" || item.dense !== item.size) &&
      `${item.layout}, for ${humanBytes(item.dense)} of elements`,
    "Offset": !item.rows?.apart && exactBytes(item.offset),
    "Rows": item.rows && rowsOfTensor(item),
    "Alive": lifeOf(plan, item),
    "Holds": item.pieces && (item.pieces.length ? firstFew(item.pieces, pieceText) : "nothing"),
    "Op": op && link(opName(op), () => showOp(op)),
    "Kind": [...new Set([!["own", ...ROW_COLOURS].includes(item.colour) && ORIGINS[item.colour],
                         item.role && `graph ${item.role}`, item.donated && "donated"])].filter(Boolean).join(", "),
    [item.colour === "overwrite" ? "Takes the place of" : "Lies in"]: inside &&
      inside.name + (item.colour === "part" ? `, at byte ${grouped(item.offset - inside.offset)}` : ""),
    "Space": report.plans.length > 1 && plan.name,
    "Spaces given by": report.plans.length > 1 && item.rule && ruleAt(item.rule),
    "Why here": item.whyHere && sentence(item.whyHere),
    "Region": plan.regions.length > 0 && item.block.region + (segment ? `, segment #${segment.index}` : ""),
    ...otherFacts,
  });
}

// `boxes` lie under the pointer, front first.
function boxCard(plan, [front, ...behind]) {
  const reason = plan.isGraph ? "reserved with this tensor's block" : "a gap, free for others";
  return itemCard(front.item, {
    "This row": front.row >= 0 && `${grouped(front.row)}, at ${grouped(front.offset)}, during ${lifeOf(plan, front)}`,
    "Here": front.colour === "reserved" && reason,
    "Also here": firstFew(behind.filter(box => box.colour !== "reserved"), box => box.item.name),
  });
}

function momentCard(plan, time) {
  const op = opAt(plan, time), call = plan.graph?.calls[time];
  return card(momentName(plan, time), {
    "Op": op && opName(op),
    "Feeds": call?.fed?.name,
    [op?.stripes?.sums ? "Takes" : "Writes"]: call && rowsText(call),
    "Stripes": op?.stripes?.group.name,
    "Stream": op?.how.action === "kernel" && op.how.stream,
    "Waits for": op?.waits && firstFew(op.waits, other => other.name),
    "Live": exactBytes(plan.profile.bytesAt(time)),
    "Click": "to list what is held",
  });
}
