// The entry point: shows an asset, or a library's tables and the replays that they link to.
import { decodePageData } from "./data.js";
import { createElement } from "./dom.js";
import { createLibraryReport } from "./library.js";
import { showViewer } from "./viewer.js";

const root = document.documentElement;
const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
darkSchemeQuery.onchange = () => {
  root.dataset.theme = darkSchemeQuery.matches ? "dark" : "light";
};
darkSchemeQuery.onchange();

async function showLibrary(data) {
  const report = createLibraryReport(data);
  document.body.append(report);
  let replayController = new AbortController();
  let savedScrollAndFocus; // of the report, restored when a replay closes
  window.onhashchange = async () => {
    replayController.abort();
    replayController = new AbortController();
    const { signal } = replayController;
    const id = location.hash.slice(1);
    const replay = document.getElementById(`data-${id}`) && (await decodePageData(`data-${id}`));
    if (signal.aborted) return;
    if (!report.hidden) savedScrollAndFocus = [scrollY, document.activeElement];
    report.hidden = Boolean(replay);
    if (replay) return showViewer(replay, signal, true);
    scrollTo(0, savedScrollAndFocus[0]);
    savedScrollAndFocus[1].focus({ preventScroll: true });
  };
  await window.onhashchange();
}

async function loadPage() {
  const data = await decodePageData("data");
  document.querySelector("p").remove();
  if (data.tables) {
    await showLibrary(data);
  } else {
    showViewer(data, new AbortController().signal, false);
  }
  root.dataset.ready = "true";
}

loadPage().catch((error) => {
  document.body.replaceChildren(
    createElement("p.empty", { role: "alert" }, `This page cannot be shown: ${error}`),
  );
  throw error;
});
