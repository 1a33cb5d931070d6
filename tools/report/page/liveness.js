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
  const ends = new Set(plan.isGraph ? [0, Math.max(plan.graph.ops.length, 1)] : plan.items.length ? [] : [0, 1]);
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

// Counts each byte once: a tensor that lies inside another is one of that one's sharers. Of equals, the newest
// that is no view speaks for the rest.
function outermost(tensors) {
  const isView = tensor => tensor.op?.how.action === "view", holders = [];
  tensors.sort((a, b) => a.offset - b.offset || b.size - a.size || isView(a) - isView(b) || b.lower - a.lower);
  for (const item of tensors) {
    const last = holders.at(-1);
    if (last && item.offset < last.item.offset + last.size)
      last.sharers++;
    else
      holders.push({item, size: item.size, sharers: 0});
  }
  return holders;
}

// Bytes that an input or output of the graph has at any time go by its name, which the user knows. `now` is what they
// hold at this time. A lasting block is held throughout, whatever is alive.
function holdersIn(block, alive) {
  const holders = outermost(block.items.filter(item => block.lasting || alive(item)));
  const ends = new Map(block.items.filter(item => item.role).map(item => [`${item.offset} ${item.size}`, item]));
  for (const holder of holders) {
    const {item} = holder, end = item.role ? item : ends.get(`${item.offset} ${item.size}`);
    Object.assign(holder, {item: end ?? item, now: end && (block.lasting || alive(end)) ? end : item});
  }
  return holders;
}

// The holders come largest first. `reserved` also has the padding, and the room kept for tensors that are not alive.
function holdersAt(plan, time, withLasting) {
  const alive = aliveAt(time), counts = strip => alive(strip) && (withLasting || !strip.lasting);
  const strips = plan.strips.filter(counts);
  const holders = plan.isGraph
    ? plan.blocks.filter(block => block.strips.some(counts)).flatMap(block => holdersIn(block, alive))
    : strips.map(({item, size}) => ({item, now: item, size, sharers: 0}));
  return {holders: holders.sort((a, b) => b.size - a.size), reserved: sumOf(strips, strip => strip.size)};
}
