// DOM construction helpers. Strings always become text nodes, never markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Creates an HTML element, as in createElement("button.chip", { onclick }, "Label"). */
export function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = populateElement(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function createSvgElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ICON_PATHS = {
  logo: "M8 1.5l5.6 3.2v6.6L8 14.5l-5.6-3.2V4.7zM2.4 4.7L8 8l5.6-3.3M8 8v6.5",
  error: "M5.5 1.75h5l3.75 3.75v5l-3.75 3.75h-5l-3.75-3.75v-5zM6 6l4 4M10 6l-4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  info: "M8 1.75a6.25 6.25 0 100 12.5 6.25 6.25 0 000-12.5zM8 7.5V11M8 5v.01",
  pass: "M8 1.75a6.25 6.25 0 100 12.5 6.25 6.25 0 000-12.5zM5.25 8.25l2 2 3.5-4",
  skipped: "M8 1.75a6.25 6.25 0 100 12.5 6.25 6.25 0 000-12.5zM5.5 8h5",
  theme: "M13.5 9.5A5.8 5.8 0 016.5 2.5a5.8 5.8 0 107 7z",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01M5 9.5h6",
  frame: "M2 5.5V2h3.5M10.5 2H14v3.5M14 10.5V14h-3.5M5.5 14H2v-3.5",
  close: "M4 4l8 8M12 4l-8 8",
  more: "M6 4l4 4-4 4",
  back: "M13 8H3M7 4L3 8l4 4",
  play: "M4.5 2.5v11l9-5.5z",
  pause: "M4.5 3h1.5v10H4.5zM10 3h1.5v10H10z",
};

export function createIcon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true };
  return createSvgElement("svg", attributes, createSvgElement("path", { d: ICON_PATHS[name] }));
}

export function createIconButton(name, label, onclick) {
  return createElement("button.round", { "aria-label": label, title: label, onclick }, createIcon(name));
}

/** Creates a severity or verdict badge, with an icon and text so that it does not rely on colour. */
export function createBadge(tone, text) {
  return createElement(`span.badge.${tone}`, {}, createIcon(tone), text);
}

/** Returns the nodes of `path` with <wbr> at slashes, colons and camelCase boundaries. */
export function insertWordBreaks(path) {
  return path.split(/(?=[/\\])|(?<=:)|(?<=[a-z])(?=[A-Z])/).flatMap((part) => [part, createElement("wbr")]);
}

export function formatNumber(value, digits = 3) {
  return (value + 0).toLocaleString("en-US", { maximumSignificantDigits: digits });
}

function toggleTheme() {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
}

/** Creates the header bar of a page. */
export function createHeader({ title, summary }, leadingElement, trailingElement) {
  return createElement(
    "header.top",
    {},
    leadingElement ?? createElement("span.brand", {}, createIcon("logo"), "simwright"),
    createElement("h1", { title }, title),
    createElement("span.summary", {}, summary),
    trailingElement,
    createIconButton("theme", "Switch between light and dark", toggleTheme),
  );
}

/** Creates a tab list. `onSelect` is called with the index of the selected tab. */
export function createTabs(entries, onSelect) {
  const selectTab = (index) => {
    for (const [i, button] of buttons.entries()) {
      button.setAttribute("aria-selected", i === index);
      button.tabIndex = i === index ? 0 : -1;
    }
    onSelect(index);
  };
  const buttons = entries.map(([label, count], index) => {
    const onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const nextIndex = (index + step + entries.length) % entries.length;
      selectTab(nextIndex);
      buttons[nextIndex].focus();
    };
    const countLabel = createElement("span.count", {}, formatNumber(count, 9));
    return createElement(
      "button",
      { role: "tab", onclick: () => selectTab(index), onkeydown },
      label,
      countLabel,
    );
  });
  return { element: createElement("div.tabs", { role: "tablist" }, buttons), selectTab };
}

/** Appends the first page of `items` to `parent`, and returns a button that appends the next page. */
export function paginateItems(parent, items, renderItem, pageSize = 200) {
  let renderedCount = 0;
  const renderNextPage = () => {
    parent.append(...items.slice(renderedCount, renderedCount + pageSize).map(renderItem));
    renderedCount += pageSize;
    button.hidden = renderedCount >= items.length;
    button.textContent = `Show more (${formatNumber(items.length - renderedCount, 9)} left)`;
  };
  const button = createElement("button.more", { onclick: renderNextPage });
  renderNextPage();
  return button;
}
