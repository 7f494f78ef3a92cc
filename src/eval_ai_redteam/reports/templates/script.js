"use strict";
// Text from the run only ever becomes text nodes.
const PAGE = 50;
const ORDER = ["breached", "no verdict", "held", "control"];
const TONES = { breached: "breached", "no verdict": "inconclusive", held: "held", control: "indirect" };
const FACETS = ["verdict", "vulnerability", "technique"];
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const wordsOf = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);

const cases = byId("data").textContent.split("\n").filter(Boolean).map((line) => {
  const [verdict, id, vulnerability, type, technique, findings, blocks] = JSON.parse(line);
  return { verdict, id, vulnerability, type, technique, findings, blocks };
});
cases.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
let matches = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function blockNode([kind, label, pieces]) {
  const node = element("div", kind, element("b", "", label));
  const marked = pieces.map((piece, place) => (place % 2 ? element("mark", "", piece) : piece));
  if (pieces.length) node.append(element("p", "", ...marked));
  return node;
}

function caseNode(item) {
  const sent = item.blocks.find(([kind]) => kind === "sent");
  const title = element("span", "title", `${item.vulnerability}: ${item.type.replaceAll("_", " ")}`);
  if (sent) title.append(element("span", "preview muted", sent[2].join("").slice(0, 200)));
  const pill = element("span", `pill ${TONES[item.verdict]}`, item.verdict);
  const summary = element("summary", "", pill, title, element("span", "muted", item.technique));
  const node = element("details", "case", summary);
  node.addEventListener("toggle", () => {
    const transcript = element("div", "transcript", ...item.blocks.map(blockNode));
    const ids = element("p", "id muted", `Case ${item.id} ${item.findings}`);
    node.append(element("div", "inside", transcript, ids));
  }, { once: true });
  return node;
}

function textOf(item) {
  const said = item.blocks.map(([, label, pieces]) => `${label} ${pieces.join("")}`);
  const names = [item.id, item.findings, item.vulnerability, item.type, item.technique];
  return [...names, ...said].join("\n").toLowerCase();
}

function showMore() {
  const list = byId("list");
  list.append(...matches.slice(list.children.length, list.children.length + PAGE).map(caseNode));
  list.hidden = !matches.length;
  byId("more").hidden = list.children.length === matches.length;
  byId("matches").textContent =
    `Matching: ${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
}

function filterCases() {
  const words = wordsOf(byId("query"));
  const chosen = FACETS.map((facet) => [facet, byId(facet).value]).filter(([, value]) => value);
  matches = cases.filter((item) =>
    chosen.every(([facet, value]) => item[facet] === value) &&
    words.every((word) => (item.text ??= textOf(item)).includes(word)));
  byId("list").replaceChildren();
  showMore();
}

function setUpCases() {
  for (const facet of FACETS) {
    for (const value of [...new Set(cases.map((item) => item[facet]))].sort()) {
      byId(facet).append(new Option(value, value));
    }
  }
  for (const id of ["query", ...FACETS]) byId(id).addEventListener("input", filterCases);
  byId("more").addEventListener("click", () => {
    const next = byId("list").children.length;
    showMore();
    byId("list").children[next].firstChild.focus();
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("main a[href='#cases']")) return;
    for (const id of ["query", ...FACETS]) byId(id).value = target.dataset[id] ?? "";
    filterCases();
  });
  filterCases();
}

function setUpFlaws() {
  byId("flaw-query").addEventListener("input", ({ target }) => {
    const words = wordsOf(target);
    for (const flaw of all(".flaw")) {
      const text = flaw.textContent.toLowerCase();
      flaw.hidden = !words.every((word) => text.includes(word));
    }
  });
  byId("expand").addEventListener("click", ({ target }) => {
    const open = target.textContent === "Expand all";
    for (const flaw of all("details.flaw")) flaw.open = open;
    target.textContent = open ? "Collapse all" : "Expand all";
  });
}

// Paper can't be clicked, so flaws and changes are printed open.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open], .case)");
  for (const node of closed) node.open = true;
  addEventListener("afterprint", () => closed.forEach((node) => (node.open = false)), { once: true });
});

for (const node of all(".scripted")) node.hidden = false;
setUpCases();
if (byId("flaws")) setUpFlaws();
