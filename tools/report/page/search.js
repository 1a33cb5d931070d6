// Finds items by their own name, or by the name or type of their op.

// A search box takes no line breaks, so a space stands for one.
const typable = text => text.toLowerCase().replace(/\r\n|\s/g, " ");

function addSearch() {
  const input = byId("search");
  let bySize = null, texts = null, matches = [], current = -1;

  function find(query) {
    bySize ??= [...report.items].sort((a, b) => !a.plan - !b.plan || b.size - a.size);
    texts ??= bySize.map(({name, op}) => typable(op ? `${name}\0${op.name}\0${op.type}` : name));
    // A name that is pasted often brings a space with it.
    const typed = typable(query), wanted = typed.trim() || typed;
    const found = bySize.filter((_, i) => texts[i].includes(wanted));
    // Otherwise "t1" could not be reached before "t10" to "t19999".
    const rank = ({name}) =>
      name.length > query.length ? 2 : typable(name) === typed ? 0 : typable(name) === wanted ? 1 : 2;
    return [0, 1, 2].flatMap(closeness => found.filter(item => rank(item) === closeness));
  }

  input.oninput = () => {
    const query = input.value;
    matches = query ? find(query) : [];
    current = -1;
    byId("found").textContent = query && `${grouped(matches.length)} found`;
    byId("matches").hidden = matches.length === 0;
    byId("matches").replaceChildren(pagedTable(matches, [
      ["Found", "name", nameCell],
      report.target && ["Type", "quiet", typeOf],
      matches.some(item => item.plan !== report.plans[0]) &&
        ["Where", "quiet", item => item.plan ? planName(item.plan) : `no address: ${item.unplaced}`],
      ["Alive", "quiet", item => item.plan && lifeOf(item.plan, item)],
      ["Offset", "number", item => item.plan && (item.rows?.apart ? "by row" : grouped(item.offset))],
      ["Size", "number", item => humanBytes(item.size)],
    ], {choose: item => map.reveal(item), pageSize: 5}));
    map.highlight(query ? new Set(matches) : null);
  };

  // Once a match is shown the keys belong to the map, where Enter goes on to the next.
  function visit(event) {
    if (event.key !== "Enter" || event.isComposing || matches.length === 0)
      return;
    current = event.shiftKey ? (current > 0 ? current : matches.length) - 1 : (current + 1) % matches.length;
    byId("found").textContent = `${grouped(current + 1)} of ${grouped(matches.length)}`;
    map.reveal(matches[current]);
    map.canvas.focus({preventScroll: true});
  }

  map.canvas.onkeydown = visit;
  input.onkeydown = event => event.key === "Escape" ? map.canvas.focus({preventScroll: true}) : visit(event);

  addEventListener("keydown", event => {
    if (event.key === "/" && event.target.type !== "search") {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
}
