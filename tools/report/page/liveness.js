// How many bytes are live when, and who holds them.

// The position of the last value that is at most `wanted`, or 0.
function positionIn(sorted, wanted) {
  let low = 0;
  for (let high = sorted.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= wanted)
      low = middle;
    else
      high = middle;
  }
  return low;
}

// `bytes[i]` are live from `times[i]` to the next time. Like the lower bound, it leaves out the lasting regions.
function profileOf(plan) {
  const ends = new Set(plan.isGraph ? [0, Math.max(plan.graph.duration, 1)] : plan.items.length ? [] : [0, 1]);
  for (const list of [plan.strips, plan.items])
    list.forEach(({lower, upper}) => ends.add(lower).add(upper));
  const times = Float64Array.from(ends).sort(), bytes = new Float64Array(times.length);
  for (const strip of plan.strips.filter(strip => !strip.lasting)) {
    bytes[positionIn(times, strip.lower)] += strip.size;
    bytes[positionIn(times, strip.upper)] -= strip.size;
  }
  let most = 0;
  for (let i = 1; i < bytes.length; i++) {
    bytes[i] += bytes[i - 1];
    most = bytes[i] > bytes[most] ? i : most;
  }
  plan.lowerBound ??= bytes[most];
  plan.fullest ??= times[most];
  return {times, bytes, bytesAt: time => bytes[positionIn(times, time)]};
}

const aliveAt = time => ({lower, upper, size}) => lower <= time && time < upper && size > 0;

// The bytes at the start of an extent that hold elements. The rest is its layout's.
const filledIn = ({item, size, row}) => row >= 0 ? size : Math.min(size, item.dense ?? size);

// Counts each byte once: an extent that lies inside another is one of that one's sharers. Of equals, the newest
// that is no view speaks for the rest.
function outermost(extents) {
  const isView = ({item}) => item.op?.how.action === "view", holders = new Map();
  extents.sort((a, b) => a.offset - b.offset || b.size - a.size || isView(a) - isView(b) || b.lower - a.lower);
  let holder = null, end = 0, filledEnd = 0;
  for (const extent of extents) {
    const {item, offset, size} = extent;
    if (offset >= end) {
      holder = holders.get(item) ?? {item, now: item, size: 0, filled: 0, sharers: new Set()};
      holders.set(item, holder);
    } else if (item !== holder.item) {
      holder.sharers.add(item);
    }
    holder.size += Math.max(offset + size - Math.max(end, offset), 0);
    holder.filled += Math.max(offset + filledIn(extent) - Math.max(filledEnd, offset), 0);
    end = Math.max(end, offset + size);
    filledEnd = Math.max(filledEnd, offset + filledIn(extent));
  }
  return [...holders.values()];
}

// Bytes that an input or output of the graph has at any time go by its name, which the user knows. `now` is what they
// hold at this time. A lasting block is held throughout, whatever is alive.
function tensorsHeld(plan, alive, withLasting) {
  const keyOf = ({block, offset, size}) => `${block.index} ${offset} ${size}`;
  const ends = new Map(plan.items.filter(item => item.role).map(item => [keyOf(item), item]));
  const holders = outermost(plan.extents.filter(extent => extent.item.block.lasting ? withLasting : alive(extent)));
  for (const holder of holders) {
    const {item} = holder, end = item.role ? item : ends.get(keyOf(item));
    Object.assign(holder, {item: end ?? item, now: end && (item.block.lasting || alive(end)) ? end : item});
  }
  return holders;
}

// The holders come largest first. `reserved` also has the padding, and the room kept for tensors that are not alive.
function holdersAt(plan, time, withLasting) {
  const alive = aliveAt(time), strips = plan.strips.filter(strip => alive(strip) && (withLasting || !strip.lasting));
  const holders = plan.isGraph ? tensorsHeld(plan, alive, withLasting)
    : strips.map(({item, size}) => ({item, now: item, size}));
  return {holders: holders.sort((a, b) => b.size - a.size), reserved: sumOf(strips, strip => strip.size)};
}
