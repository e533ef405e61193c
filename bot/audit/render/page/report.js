"use strict";

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// No name may break a line, or turn the text after it around.
const visible = (text) =>
  String(text).replace(
    /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0"),
  );

const tests = data.tests.map(([now, rows], test) => ({
  now,
  events: rows.map((row) => {
    const event = { test, rank: row[0] };
    data.fields.forEach((field, index) => (event[field] = data.values[row[index + 1]]));
    return event;
  }),
}));
const events = tests
  .flatMap((test) => test.events)
  .filter((event) => event.rank >= 0)
  .sort((one, other) => other.rank - one.rank);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean).map((child) => (child instanceof Node ? child : visible(child))));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("flows").namespaceURI, tag), attributes, children);

// The view lives in the address, so that a search or a test's history can be linked to.
const view = () => new URLSearchParams(location.hash.slice(1));

function addressWith(changes) {
  const next = view();
  for (const [key, value] of Object.entries(changes)) value === "" ? next.delete(key) : next.set(key, value);
  return "#" + next;
}

function go(changes) {
  history.replaceState(null, "", addressWith(changes));
  show();
}

const link = (site, page, id, text) =>
  site ? html("a", { href: `${site}/${data.pages[page].replace("{}", id)}`, rel: "noreferrer" }, text) : text;
const commitLink = (site, id) => id && link(site, "commit", id, id.slice(0, 10));

function row(event) {
  const upstream = Object.hasOwn(data.sites.upstreams, event.mirror) && data.sites.upstreams[event.mirror];
  const origin = event.event === "imported" ? event.upstream_path : event.from_path;
  const alike = event.similarity !== null && event.similarity < 100 && `${event.similarity}% alike`;
  return html(
    "tr",
    { class: event.event },
    html("td", {}, event.date.slice(0, 10)),
    html("td", { class: "kind" }, event.event),
    html(
      "td",
      { class: "code wrap" },
      html("a", { href: addressWith({ test: event.test }) }, event.path ?? "(unknown)"),
      origin && html("div", { class: "from" }, `from ${origin}`),
    ),
    html("td", { class: "wrap" }, [event.detail, alike].filter(Boolean).join("; ")),
    html("td", {}, event.author.split(" <")[0].slice(0, 40)),
    html("td", {}, event.pull && link(upstream, "pull", event.pull, `#${event.pull}`)),
    html("td", { class: "code" }, commitLink(upstream, event.upstream_commit)),
    html("td", { class: "code" }, commitLink(data.sites.monorepo, event.commit)),
  );
}

function fillTable(table, shown) {
  const titles = ["Date", "Event", "Test", "Detail", "Author", "PR", "Upstream", "Monorepo"];
  const head = html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)));
  table.replaceChildren(html("thead", {}, head), html("tbody", {}, ...shown.map(row)));
}

function matches(event, words) {
  event.text ??= [...data.fields.map((field) => event[field]), event.pull && `#${event.pull}`].join("\n").toLowerCase();
  return words.every((word) => event.text.includes(word));
}

function show() {
  const wanted = view();
  const query = wanted.get("q") ?? "";
  const kind = wanted.get("event");
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = events.filter((event) => (!kind || event.event === kind) && (!words.length || matches(event, words)));
  const page = Math.max(0, Math.min(parseInt(wanted.get("page")) || 0, Math.ceil(found.length / PAGE_SIZE) - 1));
  const shown = found.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const [first, last, total] = [page * PAGE_SIZE + 1, page * PAGE_SIZE + shown.length, found.length];

  if (byId("search").value !== query) byId("search").value = query;
  byId("count").textContent = total ? `${first}–${last} of ${total.toLocaleString("en")}` : "No events";
  Object.assign(byId("newer"), { disabled: !page, onclick: () => go({ page: page - 1 }) });
  Object.assign(byId("older"), { disabled: last >= total, onclick: () => go({ page: page + 1 }) });
  for (const button of byId("totals").children) {
    button.setAttribute("aria-pressed", button.value === kind);
    button.onclick = () => go({ event: button.value === kind ? "" : button.value, page: "" });
  }
  fillTable(byId("events"), shown);
  showHistory(tests[parseInt(wanted.get("test"))]);
}

function showHistory(test) {
  const dialog = byId("history");
  if (!test) return dialog.close();
  byId("test").textContent = visible(test.now ?? test.events.at(-1).path ?? "(unknown)");
  byId("whereabouts").textContent = test.now ? "It is here now." : "It is not in the monorepo.";
  fillTable(byId("story"), test.events);
  if (!dialog.open) dialog.showModal();
}

function drawFlows() {
  const [left, right, width, least, gap, mostLetters] = [400, 790, 1190, 14, 8, 46];
  const largest = Math.max(...data.flows.map((flow) => flow.tests));
  const scale = Math.min(70 / largest, 260 / data.flows.reduce((sum, flow) => sum + flow.tests, 0));
  const bands = data.flows.map((flow) => ({ ...flow, size: Math.max(2, flow.tests * scale) }));
  let height = 0;
  for (const [side, x, anchor] of [["source", left - 6, "end"], ["target", right, "start"]]) {
    let top = 0;
    for (const name of new Set(bands.map((band) => band[side]))) {
      const own = bands.filter((band) => band[side] === name);
      const size = own.reduce((sum, band) => sum + band.size, 0);
      const middle = top + Math.max(size, least) / 2;
      let y = middle - size / 2;
      const total = own.reduce((sum, band) => sum + band.tests, 0).toLocaleString("en");
      const label = `${name.length > mostLetters ? "…" + name.slice(-mostLetters) : name} · ${total}`;
      byId("flows").append(
        svg("rect", { x, y, width: 6, height: size }),
        svg("text", { x: anchor === "end" ? x - 6 : x + 12, y: middle, "text-anchor": anchor }, label),
      );
      for (const band of own) {
        band[`${side}Y`] = y + band.size / 2;
        y += band.size;
      }
      top += Math.max(size, least) + gap;
    }
    height = Math.max(height, top);
  }
  for (const band of bands) {
    const bend = (left + right) / 2;
    const d = `M${left} ${band.sourceY}C${bend} ${band.sourceY} ${bend} ${band.targetY} ${right} ${band.targetY}`;
    const title = svg("title", {}, `${band.tests} ${band.event}: ${band.source} → ${band.target}`);
    byId("flows").append(svg("path", { d, class: band.event, "stroke-width": band.size }, title));
  }
  byId("flows").setAttribute("viewBox", `0 0 ${width} ${height}`);
}

byId("search").addEventListener("input", () => go({ q: byId("search").value, page: "" }));
byId("history").addEventListener("close", () => go({ test: "" }));
addEventListener("hashchange", show);
if (data.flows.length) drawFlows();
else byId("picture").hidden = true;
show();
