// The searchable prim tree. It is virtualized: only the visible rows are in the DOM.
// Prims are in depth-first order, so the subtree of `prim` is the range up to `prims.end[prim]`.
import { createElement, createIcon, formatNumber } from "./dom.js";

const ROW_HEIGHT_PIXELS = 28;

/** Adds the derived columns `path`, `depth`, `end` and `name` to `prims`. */
export function addDerivedColumns(prims) {
  const { segment, parent } = prims;
  const [path, depth, end] = [[], [], segment.map((_, prim) => prim + 1)];
  for (const [prim, ancestor] of parent.entries()) {
    path.push((path[ancestor] ?? "") + segment[prim]);
    depth.push((depth[ancestor] ?? -1) + 1);
  }
  for (let prim = segment.length - 1; prim >= 0; prim--) {
    if (parent[prim] >= 0) end[parent[prim]] = Math.max(end[parent[prim]], end[prim]);
  }
  return Object.assign(prims, { path, depth, end, name: segment.map((text) => text.replace("/", "")) });
}

export class PrimTree {
  expandedPrims = new Set();
  selectedPrim = -1;

  constructor(prims, onSelect) {
    Object.assign(this, { prims, onSelect });
    this.searchInput = createElement("input", {
      type: "search",
      placeholder: "Search by path or kind",
      "aria-label": "Search prims",
      oninput: () => this.updateRows(),
      onkeydown: (event) => this.handleSearchKeyDown(event),
    });
    this.body = createElement("div.rows");
    this.scroller = createElement(
      "div.tree",
      {
        role: "tree",
        tabindex: 0,
        "aria-label": "Prims",
        onscroll: () => this.renderRows(),
        onkeydown: (event) => this.handleKeyDown(event),
      },
      this.body,
    );
    this.matchCountLabel = createElement("span.muted", { role: "status" });
    this.element = createElement(
      "div.pane",
      { role: "tabpanel" },
      createElement("div.search", {}, this.searchInput, this.matchCountLabel),
      this.scroller,
    );
    for (const [prim, parent] of prims.parent.entries()) if (parent < 0) this.expandedPrims.add(prim);
    new ResizeObserver(() => this.renderRows()).observe(this.scroller);
    this.updateRows();
  }

  updateRows() {
    const { prims } = this;
    const words = this.searchInput.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isMatch = (prim) => {
      const text = `${prims.path[prim]} ${prims.kind[prim]}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.isFiltered = words.length > 0;
    this.rows = [];
    for (
      let prim = 0;
      prim < prims.name.length;
      prim = this.isFiltered || this.expandedPrims.has(prim) ? prim + 1 : prims.end[prim]
    ) {
      if (!this.isFiltered || isMatch(prim)) this.rows.push(prim);
    }
    this.matchCountLabel.textContent = this.isFiltered ? `${formatNumber(this.rows.length, 9)} found` : "";
    this.body.style.height = `${this.rows.length * ROW_HEIGHT_PIXELS}px`;
    this.renderRows();
  }

  renderRows() {
    const firstIndex = Math.floor(this.scroller.scrollTop / ROW_HEIGHT_PIXELS);
    const rows = this.rows.slice(
      firstIndex,
      firstIndex + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT_PIXELS) + 1,
    );
    this.body.style.paddingTop = `${firstIndex * ROW_HEIGHT_PIXELS}px`;
    this.body.replaceChildren(...rows.map((prim) => this.createRow(prim)));
    this.scroller.setAttribute("aria-activedescendant", `prim-${this.selectedPrim}`);
  }

  isExpandable(prim) {
    return !this.isFiltered && this.prims.end[prim] > prim + 1;
  }

  createRow(prim) {
    const { name, path, kind, depth, parent, severity } = this.prims;
    const handleToggleClick = (event) => {
      event.stopPropagation();
      this.toggleExpanded(prim);
    };
    const element = createElement(
      "div.row",
      {
        id: `prim-${prim}`,
        role: "treeitem",
        title: path[prim],
        "aria-level": this.isFiltered ? 1 : depth[prim] + 1,
        "aria-selected": prim === this.selectedPrim,
        "aria-expanded": this.isExpandable(prim) ? this.expandedPrims.has(prim) : undefined,
        onclick: () => this.onSelect(prim),
      },
      this.isExpandable(prim)
        ? createElement("span.twisty", { onclick: handleToggleClick }, createIcon("more"))
        : createElement("span.twisty"),
      createElement(
        "span.name",
        {},
        name[prim],
        this.isFiltered && parent[prim] >= 0 && createElement("span.muted", {}, ` in ${name[parent[prim]]}`),
      ),
      severity[prim] &&
        createElement(`span.${severity[prim]}`, { title: severity[prim] }, createIcon(severity[prim])),
      createElement("span.kind", {}, kind[prim]),
    );
    element.style.paddingLeft = `${this.isFiltered ? 0 : Math.min(4 + 12 * depth[prim], 130)}px`;
    return element;
  }

  toggleExpanded(prim) {
    if (!this.expandedPrims.delete(prim)) this.expandedPrims.add(prim);
    this.updateRows();
  }

  /** Highlights `prim`, expands its ancestors and scrolls it into view. */
  revealPrim(prim) {
    const { prims, scroller } = this;
    this.selectedPrim = prim;
    for (let ancestor = prims.parent[prim]; ancestor >= 0; ancestor = prims.parent[ancestor])
      this.expandedPrims.add(ancestor);
    this.updateRows();
    const top = this.rows.indexOf(prim) * ROW_HEIGHT_PIXELS;
    if (top >= 0)
      scroller.scrollTop = Math.min(
        top,
        Math.max(scroller.scrollTop, top + ROW_HEIGHT_PIXELS - scroller.clientHeight),
      );
  }

  handleSearchKeyDown(event) {
    if (!["Enter", "ArrowDown"].includes(event.key) || !this.rows.length) return;
    event.preventDefault();
    this.onSelect(this.rows[0]);
    this.scroller.focus();
  }

  handleKeyDown(event) {
    const { rows, selectedPrim } = this;
    const index = rows.indexOf(selectedPrim);
    const isExpanded = this.isExpandable(selectedPrim) && this.expandedPrims.has(selectedPrim);
    const selectPrim = (prim) => prim >= 0 && this.onSelect(prim);
    const action = {
      ArrowDown: () => selectPrim(rows[index + 1]),
      ArrowUp: () => selectPrim(rows[index - 1]),
      Home: () => selectPrim(rows[0]),
      End: () => selectPrim(rows.at(-1)),
      ArrowRight: () =>
        this.isExpandable(selectedPrim) &&
        (isExpanded ? selectPrim(selectedPrim + 1) : this.toggleExpanded(selectedPrim)),
      ArrowLeft: () =>
        isExpanded ? this.toggleExpanded(selectedPrim) : selectPrim(this.prims.parent[selectedPrim]),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
