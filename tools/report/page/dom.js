// Builds elements. Strings only ever become text nodes, so no name can turn into markup.

const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const fill = (node, ...children) => node.replaceChildren(...children.flat(Infinity).filter(Boolean));
const note = (...children) => element("p", {}, children);
const code = text => element("code", {}, text);
const link = (text, onclick) => element("button", {className: "link", onclick, title: text}, text);
const joined = (items, separator) => items.map((item, i) => [i > 0 && separator, item]);
// Of a reason that the engine or a rule gives. Those put names in backquotes.
const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`.split(/`([^`]+)`/)
  .map((part, i) => i % 2 ? code(part) : part);

// The first few items, and a button that shows more of them.
function firstFew(items, contentOf, from = 0, count = 3) {
  const end = from + count, shown = joined(items.slice(from, end).map(contentOf), ", ");
  if (end >= items.length)
    return shown;
  const rest = element("span", {}, " ", link(`and ${grouped(items.length - end)} more`, event => {
    event.stopPropagation(); // it may stand in a row that can be chosen
    fill(rest, ", ", firstFew(items, contentOf, end, 100));
  }));
  return [shown, rest];
}

function swatch(colour) {
  const node = element("span", {className: "swatch"});
  node.style.background = `var(--${colour})`;
  return node;
}

function bar(part, whole, colour) {
  const filled = element("div");
  Object.assign(filled.style, {width: percent(part, whole), background: `var(--${colour})`});
  return element("div", {className: "bar"}, filled);
}

// One of a row of buttons, of which one is pressed.
const tab = (pressed, onclick, ...children) => element("button", {onclick, ariaPressed: String(pressed)}, children);

// Only one page of rows is ever in the document. A column is [heading, class, the content for an item],
// or false to leave it out.
function pagedTable(items, wantedColumns, {choose, chosen = null, pageSize = 12} = {}) {
  const columns = wantedColumns.filter(Boolean);
  const body = element("tbody"), position = element("span");
  const previous = element("button", {onclick: () => turnTo(first - pageSize)}, "Previous");
  const next = element("button", {onclick: () => turnTo(first + pageSize)}, "Next");
  let first = 0;

  function row(item) {
    const cells = columns.map(([heading, className, content]) => {
      const cell = element("td", {className}, content(item));
      cell.dataset.heading = heading; // a narrow window has no row of headings
      return cell;
    });
    const node = element("tr", {className: item === chosen ? "chosen" : ""}, cells);
    node.querySelectorAll(".name").forEach(cell => cell.title = cell.textContent);
    if (choose) {
      node.tabIndex = 0;
      node.onkeydown = event => event.key === "Enter" && event.target === node && node.click();
      node.onclick = () => {
        body.querySelector(".chosen")?.classList.remove("chosen");
        node.classList.add("chosen");
        choose(chosen = item);
      };
    }
    return node;
  }

  function turnTo(start) {
    const end = Math.min(start + pageSize, items.length);
    first = start;
    body.replaceChildren(...items.slice(start, end).map(row));
    position.textContent = `${grouped(start + 1)}–${grouped(end)} of ${grouped(items.length)}`;
    previous.disabled = start === 0;
    next.disabled = end === items.length;
  }

  turnTo(Math.floor(Math.max(items.indexOf(chosen), 0) / pageSize) * pageSize);
  const headings = element("tr", {}, ...columns.map(([heading, className]) => element("th", {className}, heading)));
  return element("div", {className: "table", hidden: items.length === 0},
    element("table", {}, element("thead", {}, headings), body),
    items.length > pageSize && element("div", {className: "pager"}, position, previous, next));
}

// Replaces all of a section but its heading.
function showSection(id, wanted, ...children) {
  byId(id).hidden = !wanted;
  fill(byId(id), byId(id).firstElementChild, children);
}
