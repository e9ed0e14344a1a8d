// The page of one asset: its panels, the selection that they share, and the keyboard.
import { createElement, createHeader, createIcon, createIconButton, createTabs } from "./dom.js";
import { createFindingsPanel, createOverview, createPrimDetails } from "./panels.js";
import { Timeline } from "./timeline.js";
import { addDerivedColumns, PrimTree } from "./tree.js";
import { LAYER_TOGGLES, ViewportPanel } from "./viewport_panel.js";

const KEY_BINDINGS = [
  ["Drag, arrows", "Orbit"],
  ["Shift-drag, Shift-arrows", "Pan"],
  ["Scroll, + −", "Zoom"],
  ["F", "Frame the selection"],
  ["Esc", "Clear the selection"],
  ["/", "Search prims"],
  ["Space", "Play or pause"],
  [", .", "Step a frame"],
  ...LAYER_TOGGLES.map(([, label, key]) => [key, label]),
];

function createKeysDialog() {
  const rows = KEY_BINDINGS.map(([key, description]) =>
    createElement(
      "div.fact",
      {},
      createElement("dt", {}, description),
      createElement("dd", {}, createElement("kbd", {}, key)),
    ),
  );
  const title = createElement(
    "div.title",
    {},
    createElement("h2", {}, "Controls"),
    createIconButton("close", "Close", () => dialog.close()),
  );
  const dialog = createElement("dialog", { "aria-label": "Controls" }, title, createElement("dl", {}, rows));
  return dialog;
}

function addKeyboardShortcuts(actions, signal) {
  const onkeydown = (event) => {
    const { target, key } = event;
    const isHandledByTarget =
      target.closest("input[type=search], select, dialog") || (key === " " && target.matches("button"));
    const action = actions[key.toUpperCase()];
    if (!action || isHandledByTarget || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  document.addEventListener("keydown", onkeydown, { signal });
}

/** Shows an asset until `signal` aborts. A replay links back to its report and plays automatically. */
export function showViewer(data, signal, isReplay) {
  const prims = addDerivedColumns(data.prims);

  function selectPrims(selectedPrims, shouldFrame) {
    const [prim = -1] = selectedPrims;
    findings.clearSelection();
    tree.revealPrim(prim);
    inspector.classList.toggle("idle", prim < 0);
    inspector.replaceChildren(
      ...(prim < 0 ? createOverview(data) : createPrimDetails(data, prim, selectPrims)),
    );
    inspector.scrollTop = 0;
    timeline?.selectPrim(prim, prims.body[prim]);
    viewportPanel.selectPrims(
      selectedPrims.map((selectedPrim) => [selectedPrim, prims.end[selectedPrim]]),
      shouldFrame,
    );
  }

  const viewportPanel = new ViewportPanel(data);
  const timeline = data.playback && new Timeline([data.playback, ...data.overlays], viewportPanel);
  const tree = new PrimTree(prims, (prim) => selectPrims([prim], true));
  const findings = createFindingsPanel(data, (finding) => selectPrims(finding.prims, true));
  const inspector = createElement(
    "aside.inspector.scroll.idle",
    { "aria-label": "Details" },
    createOverview(data),
  );
  const tabList = createTabs(
    [
      ["Findings", data.findingCount],
      ["Prims", prims.name.length],
    ],
    (index) => {
      findings.element.hidden = index !== 0;
      tree.element.hidden = index !== 1;
      tree.revealPrim(tree.selectedPrim);
    },
  );
  const sidebar = createElement(
    "nav.side",
    { "aria-label": "Findings and prims" },
    tabList.element,
    findings.element,
    tree.element,
  );
  const dialog = createKeysDialog();
  const backLink = isReplay
    ? createElement("a.brand", { href: "#" }, createIcon("back"), "Report")
    : undefined;
  const header = createHeader(
    data,
    backLink,
    createIconButton("keys", "Controls (?)", () => dialog.showModal()),
  );
  const element = createElement(
    "div.viewer",
    {},
    header,
    sidebar,
    createElement("main", {}, viewportPanel.element, timeline?.element),
    inspector,
    dialog,
  );

  document.body.append(element);
  signal.addEventListener("abort", () => {
    timeline?.pausePlayback();
    element.remove();
  });
  tabList.selectTab(data.findings.length || data.notices.length ? 0 : 1);
  viewportPanel.startRendering((prim) => selectPrims(prim < 0 ? [] : [prim], false), signal);
  timeline?.showFrame(0);
  viewportPanel.redrawIfResized();
  if (isReplay) timeline?.togglePlayback();
  addKeyboardShortcuts(
    {
      ...Object.fromEntries(
        LAYER_TOGGLES.map(([name, , key]) => [key, () => viewportPanel.toggleLayer(name)]),
      ),
      F: () => viewportPanel.viewport?.frameSelection(),
      ESCAPE: () => selectPrims([]),
      " ": () => timeline?.togglePlayback(),
      ",": () => timeline?.seekFrame(timeline.frame - 1),
      ".": () => timeline?.seekFrame(timeline.frame + 1),
      "?": () => dialog.showModal(),
      "/": () => {
        tabList.selectTab(1);
        tree.searchInput.focus();
      },
    },
    signal,
  );
}
