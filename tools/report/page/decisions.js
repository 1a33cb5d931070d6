// Trace events for people: the rule that won, its condition with the values that it saw, and why no earlier one held.

const valuesOf = (facts, separator = ", ") =>
  joined(Object.entries(facts ?? {}).map(([name, value]) => code(`${name} = ${JSON.stringify(value)}`)), separator);

// An event's facts are those of all the conditions tried. The winner's are those that its text mentions.
function seenBy({when, facts}) {
  const words = new Set(when.match(/\w+/g));
  const own = Object.entries(facts).filter(([path]) => words.has(path.match(/\w+/)?.[0]));
  return own.length ? Object.fromEntries(own) : facts;
}

function decisionView(event) {
  const {decision, subject, when, skipped, result} = event;
  // The action is shown above, where the engine may have overruled it.
  const results = Object.entries(result).filter(([name]) => decision !== "op_action" || name !== "action");
  return element("details", {},
    element("summary", {}, decision, subject && ` for a ${subject}`, ": ", ruleAt(event),
      when ? note("when ", code(when), Object.keys(event.facts).length > 0 && [" with ", valuesOf(seenBy(event))])
        : skipped.length > 0 && note("since no earlier rule holds")),
    results.length > 0 && note("gives ", valuesOf(Object.fromEntries(results))),
    skipped.map(rule => note("not ", ruleAt(rule), ": ", code(rule.failed ?? rule.when), " is false",
      Object.keys(rule.facts ?? {}).length > 0 && !(rule.failed in rule.facts) && [" with ", valuesOf(rule.facts)])));
}

// A rule that is asked for each move or tiling is shown once.
function distinct(events) {
  const seen = new Set(), keyOf = ({decision, rule, subject}) => `${decision} ${rule} ${subject}`;
  return events.filter(event => !seen.has(keyOf(event)) && seen.add(keyOf(event)));
}

// Only some ops are traced. Another that was treated alike shows the same rules, though with its own values.
function decisionsOf(op) {
  if (op.graph.owner)
    return [];
  const {traced} = op.how;
  return [
    traced && element("h4", {}, "Decisions"),
    traced && traced !== op &&
      note("With the values of ", opLink(traced), ", for which the same rules chose its action and code."),
    traced && element("div", {}, distinct(traced.trace).map(decisionView)),
    note("To see every decision about this op, compile with ", code(`--op ${shellWord(op.name)}`), "."),
  ];
}
