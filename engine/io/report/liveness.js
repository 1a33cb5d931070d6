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
  const ends = new Set(plan.isGraph ? [0, Math.max(plan.ops.length, 1)] : plan.items.length ? [] : [0, 1]);
  for (const list of [plan.blocks, plan.items])
    list.forEach(({lower, upper}) => ends.add(lower).add(upper));
  const times = Float64Array.from(ends).sort(), bytes = new Float64Array(times.length);
  for (const block of plan.blocks.filter(block => !block.lasting)) {
    bytes[positionIn(times, block.lower)] += block.size;
    bytes[positionIn(times, block.upper)] -= block.size;
  }
  let peak = 0;
  for (let i = 1; i < bytes.length; i++) {
    bytes[i] += bytes[i - 1];
    peak = bytes[i] > bytes[peak] ? i : peak;
  }
  return {times, bytes, peakTime: times[peak], bytesAt: time => bytes[positionIn(times, time)]};
}

const aliveAt = time => ({lower, upper, size}) => lower <= time && time < upper && size > 0;

// Counts each byte once: a tensor that lies inside another is one of that one's sharers. Of equals, the newest
// that is no view speaks for the rest.
function outermost(tensors) {
  const isView = tensor => tensor.colour === "view", holders = [];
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

// The holders come largest first. `reserved` also has the padding, and the room kept for tensors that are not alive.
function holdersAt(plan, time, withLasting) {
  const alive = aliveAt(time), blocks = plan.blocks.filter(block => alive(block) && (withLasting || !block.lasting));
  const holders = blocks.flatMap(block =>
    plan.isGraph ? outermost(block.items.filter(alive)) : {item: block.item, size: block.size, sharers: 0});
  return {holders: holders.sort((a, b) => b.size - a.size), reserved: sumOf(blocks, block => block.size)};
}
