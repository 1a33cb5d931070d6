// Finds items by their own name, or by the name or type of their op.

// A search box takes no line breaks, so a space stands for one.
const typable = text => text.toLowerCase().replace(/\r\n|\s/g, " ");

function addSearch(plan, map) {
  const input = byId("search");
  let bySize = null, texts = null, matches = [], current = -1;

  function find(query) {
    bySize ??= [...plan.items].sort((a, b) => b.size - a.size);
    texts ??= bySize.map(({name, op}) => typable(op ? `${name}\0${op.name}\0${op.type}` : name));
    const wanted = typable(query), found = bySize.filter((_, i) => texts[i].includes(wanted));
    // Otherwise "t1" could not be reached before "t10" to "t19999".
    const isExact = ({name}) => name.length === query.length && typable(name) === wanted;
    return found.filter(isExact).concat(found.filter(item => !isExact(item)));
  }

  input.oninput = () => {
    const query = input.value;
    matches = query ? find(query) : [];
    current = -1;
    byId("found").textContent = query && `${grouped(matches.length)} found`;
    byId("matches").hidden = matches.length === 0;
    byId("matches").replaceChildren(pagedTable(matches, [
      ["Found", "name", nameCell],
      plan.isGraph && ["Type", "quiet", typeOf],
      ["Alive", "quiet", item => lifeOf(plan, item)],
      ["Offset", "number", item => grouped(item.offset)],
      ["Size", "number", item => humanBytes(item.size)],
    ], {choose: item => map.reveal(item), pageSize: 6}));
    map.highlight(query ? new Set(matches) : null);
  };

  input.onkeydown = event => {
    if (event.key !== "Enter" || event.isComposing || matches.length === 0)
      return;
    current = event.shiftKey ? (current > 0 ? current : matches.length) - 1 : (current + 1) % matches.length;
    byId("found").textContent = `${grouped(current + 1)} of ${grouped(matches.length)}`;
    map.reveal(matches[current]);
  };

  addEventListener("keydown", event => {
    if (event.key === "/" && event.target !== input) {
      event.preventDefault();
      input.select();
    }
  });
}
