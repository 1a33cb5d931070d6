// What the page says about one item, or one moment.

const momentName = (plan, time) => `${plan.isGraph ? "op" : "time"} ${grouped(time + 0)}`;
const opName = op => `${op.name} (${op.type})`;
const typeOf = item => item.dtype ? `${item.dtype} [${item.shape.join(" × ")}]` : "";
const nameCell = item => [swatch(item.colour), item.name];

function lifeOf(plan, {lower, upper}) {
  if (!plan.isGraph)
    return `[${grouped(lower)}, ${grouped(upper)})`;
  return upper - lower === 1 ? `op ${grouped(lower)}` : `ops ${grouped(lower)}–${grouped(upper - 1)}`;
}

function firstFew(items, textOf) {
  const rest = items.length - 3;
  return items.slice(0, 3).map(textOf).join(", ") + (rest > 0 ? ` and ${grouped(rest)} more` : "");
}

function card(heading, facts) {
  const rows = Object.entries(facts).filter(([, value]) => value).map(([term, value]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value)));
  return [element("h3", {}, ...heading), element("dl", {}, ...rows)];
}

function itemCard(plan, item, otherFacts) {
  const segment = plan.segments.find(({offset, size}) => offset <= item.offset && item.offset < offset + size);
  const pieceText = ([lower, upper, low, high]) =>
    lifeOf(plan, {lower, upper}) + (high - low < item.size ? ` bytes ${grouped(low)}:${grouped(high)}` : "");
  return card(nameCell(item), {
    "Size": exactBytes(item.size),
    "Type": typeOf(item),
    "Offset": exactBytes(item.offset),
    "Alive": lifeOf(plan, item),
    "Holds": item.pieces && (firstFew(item.pieces, pieceText) || "nothing"),
    "Op": item.op && opName(item.op),
    "Kind": item.colour !== "own" && ORIGINS[item.colour],
    "Region": item.block && item.block.region + (segment ? `, segment #${segment.index}` : ""),
    ...otherFacts,
  });
}

// `boxes` lie under the pointer, front first.
function boxCard(plan, [front, ...behind]) {
  const reason = plan.isGraph ? "reserved with this tensor's block" : "a gap, free for others";
  return itemCard(plan, front.item, {
    "Here": front.colour === "reserved" && reason,
    "Also here": firstFew(behind.filter(box => box.colour !== "reserved"), box => box.item.name),
  });
}

function momentCard(plan, profile, time) {
  return card([momentName(plan, time)], {
    "Op": plan.ops?.[time] && opName(plan.ops[time]),
    "Live": exactBytes(profile.bytesAt(time)),
    "Click": "to list what is alive",
  });
}
