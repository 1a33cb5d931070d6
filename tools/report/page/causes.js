// Why a space is as large as it is, and what would change each share of it.

// Rules whose first result is `wanted`; failing that, those that work it out. Only a layout can be left out.
function rulesGiving(decision, wanted) {
  const rules = report.rules[decision], exact = rules.filter(({gives = "dense"}) => [gives].flat().includes(wanted));
  return exact.length ? exact : rules.filter(({gives}) => typeof gives === "string" && /\W/.test(gives));
}

const citeRules = (rules, before, after) =>
  rules.length > 0 && [`${before} ${rules.length > 1 ? "rules" : "rule"} `, firstFew(rules, ruleAt), after];

function setting(name) {
  const param = report.rules[name];
  return param && [code(param.value === undefined ? name : `${name}=${param.value}`), " ", placeOf(param)];
}

// Among many, names that differ only in their numbers, as those of layers do, count together.
function largestOf(all, bytesOf = holder => holder.filled) {
  const holders = all.map(holder => ({item: holder.item, size: bytesOf(holder)})).filter(({size}) => size > 0);
  const groups = new Map();
  for (const {item, size} of holders) {
    const pattern = item.name.replace(/\d+/g, "*"), group = groups.get(pattern) ?? {pattern, members: []};
    groups.set(pattern, group);
    group.members.push({item, size});
  }
  const entries = [...groups.values()].flatMap(({pattern, members}) =>
    members.length < 2 || holders.length < 7 ? members
    : {item: members[0].item, size: sumOf(members, member => member.size), label: `${members.length} × ${pattern}`});
  return holders.length > 0 && [": ", firstFew(entries.sort((a, b) => b.size - a.size), ({item, size, label}) =>
    [link(label ?? item.name, () => map.reveal(item)), ` ${humanBytes(size).replace(" ", "\u00a0")}`])];
}

const spaceAdvice = plan => !plan.graph.owner && report.plans.length > 1 &&
  citeRules(rulesGiving("tensor_spaces", plan.name), " They may lie here by", ".");

function boundAdvice(holders) {
  const bounded = holders.filter(({now}) => now.bounded);
  return bounded.length > 0 && [" The size of ", firstFew(bounded, ({now}) => link(now.name, () => map.reveal(now))),
    " is a worst case; for a model, ", code("--shape"), " states a smaller one. "];
}

// The first op that may still need all of its inputs. One in stripes is done with them row by row.
function firstUnfinished(plan) {
  const op = opAt(plan, plan.fullest);
  return op?.stripes ? op.stripes.group.ops.at(-1).step + 1 : op?.step ?? 0;
}

// Donating an input helps where it is held although no op needs it, or a view of it, any more.
function endsAdvice(plan, holders) {
  const {graph} = plan, kept = holders.filter(({now}) => now.role === "input" && !now.donated && !now.rows?.fed);
  if (graph.owner)
    return "They are the body's own.";
  const later = new Set(graph.ops.slice(firstUnfinished(plan)).flatMap(op => op.inputs));
  return [
    kept.some(({now}) => now.block.lasting || !now.block.items.some(item => later.has(item)))
      ? [code("--donate-all"), " or ", code("--donate INPUT"), " frees inputs after their last reader. "]
      : holders.some(({now}) => now.role === "input") && "These inputs are still needed then. ",
    boundAdvice(holders),
    holders.some(({item}) => item.block.region === "I/O") &&
      citeRules(rulesGiving("storage_region", "io"), "They are held throughout by", "."),
  ];
}

function paddingAdvice(holders) {
  const layouts = new Set(holders.filter(({now}) => now.size > now.dense).map(({now}) => now.layout));
  const rules = new Set([...layouts].flatMap(layout => rulesGiving("tensor_layout", layout)));
  const settings = ["block_alignment", "tensor_alignment", "tensor_padding"]
    .filter(name => report.rules[name]?.value > 1);
  return [citeRules([...rules], "Layouts come from", ". "),
          settings.length > 0 && [code("--set"), " changes ", joined(settings.map(setting), ", "), "."]];
}

function workspaceAdvice(op) {
  const {givenWorkspaces, workspaces} = op.how;
  return [
    givenWorkspaces > 0 && ["The op's ", code("workspaces"), " in the graph. "],
    workspaces > givenWorkspaces && citeRules(op.trace?.filter(event => event.decision === "op_workspace") ??
      report.rules.op_workspace.filter(rule => rule.gives !== 0), "The bytes given by", ". "),
    op.bodies && ["The plan of ", firstFew(op.bodies, bodyLink), "."],
  ];
}

// By the engine's name for a cause: its label, its colour, what it is, and what would change it.
function explanations(plan) {
  const {graph, fullest} = plan, {holders} = holdersAt(plan, fullest, true);
  const kindOf = ({item, now}) => item.block.lasting ? item.block.region : item.block.use ? "workspace"
    : now.constant ? "constant" : now.role ? "I/O" : "live";
  const held = kind => holders.filter(holder => kindOf(holder) === kind);
  const at = () => graph.duration === 0 ? "at the start"
    : [`at ${momentName(plan, fullest)}`, happening(plan, fullest, opLink)];
  const withLayout = holders.filter(({item, size, filled}) => size > filled && !item.block.lasting);
  return {
    live: () => ["Live tensors", "own", ["Alive ", at(), largestOf(held("live"))], [
      "Op types in ", setting("view_ops"), " and ", setting("elementwise_ops"),
      " share their input's bytes, as does an op with ", code("may_overwrite"), ".", spaceAdvice(plan),
      boundAdvice(held("live"))]],
    workspaces: () => ["Workspaces", "workspace", ["Scratch ", at(), largestOf(held("workspace"))],
      held("workspace").slice(0, 1).map(({item}) => workspaceAdvice(item.op))],
    constants: () => ["Constants", "constant", ["Held throughout", largestOf(held("constant"))],
      citeRules(rulesGiving("tensor_spaces", plan.name), "They are placed by", "; no spaces would leave them out.")],
    padding: () => ["Padding and layouts", "part",
      ["Rounding of sizes, and room in a block that no tensor fills.",
       withLayout.length > 0 && [" Layouts add", largestOf(withLayout, ({size, filled}) => size - filled)]],
      paddingAdvice(holders)],
    inputs_outputs: () => ["Inputs and outputs", "input",
      ["The graph's own", plan.regions.some(({name}) => name === "I/O") && ", padded", largestOf(held("I/O"))],
      endsAdvice(plan, held("I/O"))],
    atomic: () => ["Atomic outputs", "overwrite", ["Held throughout", largestOf(held("atomic"))],
      [code("atomic_outputs"), " in the graph", citeRules(rulesGiving("storage_region", "atomic"), ", and", ""), "."]],
    fixed_addresses: () => ["Fixed addresses", "joined",
      ["What it costs to keep apart the operands of ", firstFew(graph.ops.filter(other => other.how.fixed), opLink)],
      [code("fixed_addr"), " in the graph", citeRules(rulesGiving("storage_region", "fixed"), ", and", ""), "."]],
    parts: () => ["Parts", "view", "What it costs to leave places where segments can be cut.", [
      code("dynamic_parent"), " in the graph; ", setting("split_size_dynamic"),
      citeRules(report.rules.arena_parts.filter(rule => rule.gives !== 0), "; and", ""), "."]],
    gaps: () => ["Gaps", "gap", "Holes that packing left. The lower bound cannot always be reached.", [
      code("--time-limit SECONDS"), " searches longer",
      citeRules(report.rules.plan_budget.filter(rule => /\bcompiling\b/.test(rule.when)), " than", ""), "."]],
  };
}

function showCauses(plan) {
  const known = explanations(plan);
  const causes = plan.causes.filter(([, bytes]) => bytes > 0).sort((a, b) => b[1] - a[1]).map(([name, bytes]) => {
    const [label, colour, what, advice] = known[name]?.() ?? [name, "reserved"];
    return {bytes, label, colour, what, advice};
  });
  const stack = element("div", {className: "stack"}, causes.map(({bytes, label, colour}) => {
    const share = element("div", {title: `${label}: ${percent(bytes, plan.end)}`});
    Object.assign(share.style, {flex: `${100 * bytes / plan.end} 0 0`, background: `var(--${colour})`});
    return share;
  }));
  byId("causes-title").textContent = `Why the ${fullName(plan)} takes ${humanBytes(plan.end)}`;
  showSection("causes", causes.length > 0, stack, flagList(plan), pagedTable(causes, [
    ["Cause", "", cause => [swatch(cause.colour), cause.label]],
    ["Size", "number", cause => humanBytes(cause.bytes)],
    ["Bytes", "number quiet", cause => grouped(cause.bytes)],
    ["What it is", "prose", cause => cause.what],
    ["What would change it", "prose", cause => cause.advice],
  ]));
}
