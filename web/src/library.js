// The library report: tables that sort and filter. A cell is text, a number, or an object with `text`.
import {
  createBadge,
  createElement,
  createHeader,
  createTabs,
  formatNumber,
  insertWordBreaks,
  paginateItems,
} from "./dom.js";

const collator = new Intl.Collator("en", { numeric: true });
const getCellText = (cell) => String(cell.text ?? cell);

function compareCells(a, b) {
  const [x, y] = [a.rank ?? a, b.rank ?? b];
  return typeof x === "number" ? x - y : collator.compare(getCellText(a), getCellText(b));
}

export function createLibraryReport(data) {
  const state = { table: data.tables[0], column: -1, direction: 1 };
  const filterInput = createElement("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: handleFilterInput,
  });
  const statusSelect = createElement("select", { "aria-label": "Status", onchange: renderTable });
  const rowCountLabel = createElement("span.muted", { role: "status" });
  const tablePanel = createElement("div.sheet", { role: "tabpanel" });
  const tabList = createTabs(
    data.tables.map((table) => [table.title, table.rows.length]),
    (index) => {
      Object.assign(state, { table: data.tables[index], column: -1, direction: 1, exactMatchColumn: 0 });
      const statusNames = [...new Set(state.table.rows.map((row) => getCellText(row[0])))];
      statusSelect.replaceChildren(
        new Option("Any status", ""),
        ...statusNames.map((name) => new Option(name)),
      );
      filterInput.value = "";
      renderTable();
    },
  );

  function handleFilterInput() {
    state.exactMatchColumn = 0;
    renderTable();
  }

  function showMatchingRows({ text, find: { table, column } }) {
    tabList.selectTab(table);
    filterInput.value = text;
    state.exactMatchColumn = column; // until the filter is edited, so that cart.usd does not match cart.usda
    renderTable();
  }

  function createCell(value) {
    if (typeof value === "number")
      return createElement(value ? "td.number" : "td.number.muted", {}, formatNumber(value, 9));
    if (value.tone) return createElement("td", {}, createBadge(value.tone, value.text));
    if (value.replay)
      return createElement("td", {}, createElement("a", { href: `#${value.replay}` }, value.text));
    if (value.find)
      return createElement(
        "td",
        {},
        createElement(
          "button.link",
          { onclick: () => showMatchingRows(value) },
          insertWordBreaks(value.text),
        ),
      );
    if (value.text === undefined) return createElement("td", {}, insertWordBreaks(value));
    return createElement("td.message", {}, value.text, createElement("p.muted", {}, value.detail));
  }

  function createHeaderCell(name, column) {
    const sortOrder = column === state.column ? ["descending", "", "ascending"][state.direction + 1] : "none";
    const onclick = () => {
      Object.assign(state, { column, direction: column === state.column ? -state.direction : 1 });
      renderTable();
      tablePanel.querySelectorAll("th button")[column].focus();
    };
    const tag = typeof state.table.rows[0][column] === "number" ? "th.number" : "th";
    return createElement(
      tag,
      { scope: "col", "aria-sort": sortOrder },
      createElement("button", { onclick }, name),
    );
  }

  function renderTable() {
    const { table, column, direction } = state;
    const words = filterInput.value.toLowerCase().split(/\s+/);
    const rows = table.rows.filter((row) => {
      if (state.exactMatchColumn && row[state.exactMatchColumn] !== filterInput.value) return false;
      const rowText = row
        .map((cell) => `${getCellText(cell)} ${cell.detail ?? ""}`)
        .join(" ")
        .toLowerCase();
      return (
        (!statusSelect.value || getCellText(row[0]) === statusSelect.value) &&
        words.every((word) => rowText.includes(word))
      );
    });
    if (column >= 0) rows.sort((a, b) => direction * compareCells(a[column], b[column]));
    rowCountLabel.textContent = `${formatNumber(rows.length, 9)} of ${formatNumber(table.rows.length, 9)}`;
    if (!rows.length) return tablePanel.replaceChildren(createElement("p.empty", {}, "Nothing to show."));
    const body = createElement("tbody");
    const moreButton = paginateItems(body, rows, (row) => createElement("tr", {}, row.map(createCell)));
    const head = createElement("thead", {}, createElement("tr", {}, table.columns.map(createHeaderCell)));
    tablePanel.replaceChildren(createElement("table", {}, head, body), moreButton);
  }

  tabList.selectTab(0);
  const tiles = data.totals.map(([name, tone, label, count]) => {
    const onclick = () => {
      tabList.selectTab(0);
      statusSelect.value = name;
      renderTable();
    };
    const attributes = count ? { onclick } : { disabled: "" };
    return createElement(
      "button.tile",
      attributes,
      createElement("strong", {}, formatNumber(count, 9)),
      createBadge(tone, label),
    );
  });
  const controls = createElement(
    "div.controls",
    {},
    tabList.element,
    rowCountLabel,
    statusSelect,
    filterInput,
  );
  const card = createElement("section.card", {}, controls, tablePanel);
  return createElement(
    "div.library",
    {},
    createHeader(data),
    createElement(
      "main",
      {},
      createElement("div.tiles", {}, tiles),
      card,
      createElement("p.muted", {}, data.footnote),
    ),
  );
}
