// The text panels: the findings, and the inspector with the facts of `explain`.
import {
  createBadge,
  createElement,
  createIcon,
  createIconButton,
  formatNumber,
  insertWordBreaks,
  paginateItems,
} from "./dom.js";

function createFindingHeading({ severity, code, name }) {
  return createElement(
    "span.heading",
    {},
    createBadge(severity, code),
    createElement("span.muted", {}, name),
  );
}

/** Creates the findings list, collapsed by rule. `onSelect` is called with the clicked finding. */
export function createFindingsPanel(data, onSelect) {
  const createCard = (finding) => {
    const otherPrimCount = finding.prims.length - 1;
    const path = createElement(
      "span.tail",
      { title: finding.path },
      createElement("bdi", { dir: "ltr" }, finding.path),
    );
    const pathLabel =
      finding.prims.length > 0 &&
      createElement(
        "span.path.place",
        {},
        path,
        otherPrimCount > 0 && createElement("em", {}, `+${formatNumber(otherPrimCount, 9)}`),
      );
    const help = finding.help && createElement("span.help", {}, finding.help);
    const element = createElement(
      "button.finding",
      {},
      createFindingHeading(finding),
      pathLabel,
      createElement("span", {}, finding.message),
      help,
    );
    element.onclick = () => {
      onSelect(finding);
      element.setAttribute("aria-current", true);
    };
    return element;
  };
  const createRuleGroup = ([first, ...rest]) => {
    const summary = createElement("summary", {}, `${formatNumber(rest.length, 9)} more of ${first.code}`);
    const cards = createElement("div");
    const collapsedCards =
      rest.length > 0 &&
      createElement("details", {}, summary, cards, paginateItems(cards, rest, createCard, 50));
    return createElement("div.rule", {}, createCard(first), collapsedCards);
  };
  const onkeydown = (event) => {
    const focusTargets = [...list.querySelectorAll(".rule > .finding, summary, [open] .finding")];
    const next = focusTargets[focusTargets.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
    if (next.matches(".finding")) next.click();
  };
  const rules = Map.groupBy(data.findings, ({ severity, code }) => severity + code);
  const list = createElement("div", { onkeydown }, [...rules.values()].map(createRuleGroup));
  const notices = data.notices.map((text) => createElement("p.notice", {}, text));
  const emptyState =
    !data.findings.length &&
    createElement("div.empty", {}, createIcon("pass"), createElement("strong", {}, "No findings"));
  return {
    element: createElement("div.pane.scroll", { role: "tabpanel" }, notices, list, emptyState),
    clearSelection: () => list.querySelector("[aria-current]")?.removeAttribute("aria-current"),
  };
}

function createFactRow([, name, value, reason]) {
  const description = createElement(
    "dd",
    {},
    createElement("span", {}, insertWordBreaks(value)),
    reason && createElement("small", {}, reason),
  );
  return createElement("div.fact", {}, createElement("dt", {}, insertWordBreaks(name)), description);
}

function createSections(rows) {
  const lists = new Map(rows.map(([title]) => [title, createElement("dl")]));
  for (const row of rows) lists.get(row[0]).append(createFactRow(row));
  return [...lists].map(([title, facts]) =>
    createElement("section", {}, createElement("h3", {}, title), facts),
  );
}

/** Creates the inspector's contents while nothing is selected. */
export function createOverview(data) {
  const hint = "Click a finding, or a prim in the view or the tree, to see what the simulator makes of it.";
  return [...createSections(data.overview), createElement("p.empty", {}, hint)];
}

/** Creates the path of `prim`, with a link for each ancestor. */
function createBreadcrumbs({ segment, parent }, prim, onSelect) {
  const parts = [segment[prim]];
  const createLink = (ancestor) =>
    createElement("button.link", { onclick: () => onSelect([ancestor]) }, segment[ancestor]);
  for (let ancestor = parent[prim]; ancestor >= 0; ancestor = parent[ancestor])
    parts.unshift(createLink(ancestor));
  return createElement("span.path", {}, parts);
}

/** Creates the inspector's contents for one prim. `onSelect` is called with the prims to select instead. */
export function createPrimDetails(data, prim, onSelect) {
  const { prims, explanations } = data;
  const { row, start, rows } = explanations;
  const facts = createSections([...row.subarray(start[prim], start[prim + 1])].map((index) => rows[index]));
  const findings = data.findings
    .filter((finding) => finding.prims.includes(prim))
    .map((finding) => createElement("p.remark", {}, createFindingHeading(finding), finding.message));
  const title = createElement(
    "div.title",
    {},
    createElement("h2", {}, prims.name[prim]),
    createElement("span.kind", {}, prims.kind[prim]),
  );
  title.append(createIconButton("close", "Clear the selection (Esc)", () => onSelect([])));
  const identity = createElement("div.identity", {}, title, createBreadcrumbs(prims, prim, onSelect));
  return [
    identity,
    ...findings,
    ...(facts.length ? facts : [createElement("p.empty", {}, "This prim has no physics of its own.")]),
  ];
}
