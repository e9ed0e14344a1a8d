// The 3D view and its overlays: layer switches, labels, the legend and the axes.
import { Vector3 } from "three";
import { createElement, createIconButton, createSvgElement, formatNumber } from "./dom.js";
import { Viewport } from "./viewport.js";

export const LAYER_TOGGLES = [
  ["visuals", "Meshes", "V", "The geometry that a renderer draws"],
  ["colliders", "Colliders", "C", "What collides, with a colour for each hull"],
  ["heat", "Heat map", "H", "The distance from each collider to its mesh"],
  ["masses", "Mass", "M", "Centres of mass"],
  ["inertia", "Inertia", "I", "The solid box with each body's mass and inertia"],
  ["joints", "Joints", "J", "Joint axes and limits"],
  ["belts", "Belts", "B", "Surface velocities"],
];
const NO_WEBGL_MESSAGE =
  "This browser has WebGL 2 missing or turned off. Turn on hardware acceleration, or open the page in " +
  "another browser. Findings, prims and plots work without it.";

function formatLength(meters) {
  return meters >= 1 ? `${formatNumber(meters)} m` : `${formatNumber(1000 * meters)} mm`;
}

function createAxisGizmo() {
  const axisGroups = [..."XYZ"].map((name) =>
    createSvgElement(
      "g",
      { class: `axis-${name}` },
      createSvgElement("line"),
      createSvgElement("text", {}, name),
    ),
  );
  const updateOrientation = (camera) => {
    for (const [i, axisGroup] of axisGroups.entries()) {
      const { x, y } = new Vector3().setComponent(i, 1).transformDirection(camera.matrixWorldInverse);
      const [line, label] = axisGroup.children;
      line.setAttribute("x2", 20 * x);
      line.setAttribute("y2", -20 * y);
      label.setAttribute("transform", `translate(${28 * x} ${-28 * y})`);
    }
  };
  return {
    element: createSvgElement(
      "svg",
      { class: "axes", viewBox: "-36 -36 72 72", "aria-hidden": true },
      axisGroups,
    ),
    updateOrientation,
  };
}

export class ViewportPanel {
  element = createElement("section.stage", { "aria-label": "3D view" });
  buttons = new Map();

  constructor(data) {
    this.data = data;
    this.visibleLayers = new Set(
      Object.keys(data.layerVisibility).filter((name) => data.layerVisibility[name]),
    );
  }

  /** Starts rendering once the element is in the page. `onPick` is called with the clicked prim, or -1. */
  startRendering(onPick, signal) {
    const canvas = createElement("canvas", {
      tabindex: 0,
      "aria-label": "3D view. Arrow keys orbit; plus and minus zoom.",
    });
    this.element.append(canvas);
    try {
      this.viewport = new Viewport(canvas, this.data, this.visibleLayers, (viewport) =>
        this.updateOverlays(viewport),
      );
    } catch (error) {
      if (!/WebGL/.test(error.message)) throw error;
      const message = createElement(
        "div.empty",
        { role: "alert" },
        createElement("strong", {}, "The 3D view needs WebGL"),
        NO_WEBGL_MESSAGE,
      );
      return this.element.replaceChildren(message);
    }
    this.createOverlays();
    this.addListeners(canvas, onPick, signal);
  }

  createOverlays() {
    const { data } = this;
    for (const [name, label, key, hint] of LAYER_TOGGLES) {
      if (!(name in data.layerVisibility)) continue;
      const attributes = { title: `${hint} (${key})`, onclick: () => this.toggleLayer(name) };
      this.buttons.set(name, createElement("button.switch", attributes, label));
    }
    this.axisGizmo = createAxisGizmo();
    this.maxDistanceLabel = createElement("span");
    const scale = createElement("div.scale", {}, createElement("span", {}, "0"), this.maxDistanceLabel);
    this.heatLegend = createElement(
      "div.legend.float",
      {},
      "Distance from collider to mesh",
      createElement("div.ramp"),
      scale,
    );
    this.hatchLegend = createElement("div.legend.float.hatching", {}, "Collides where there is no mesh");
    this.labels = data.labels.map(({ text }) => createElement("span.label", {}, text));
    const frameButton = createIconButton("frame", "Frame the selection (F)", () =>
      this.viewport.frameSelection(),
    );
    this.element.append(
      ...this.labels,
      createElement(
        "div.switches.float",
        { role: "group", "aria-label": "Layers" },
        [...this.buttons.values()],
        frameButton,
      ),
      createElement(
        "div.corner",
        {},
        this.axisGizmo.element,
        createElement("span.muted", {}, `Grid ${formatLength(data.grid.step)}`),
      ),
      this.heatLegend,
      this.hatchLegend,
    );
    if (!this.buttons.size)
      this.element.append(createElement("p.empty", {}, "This asset has nothing to draw."));
    this.updateControls();
  }

  addListeners(canvas, onPick, signal) {
    const { viewport } = this;
    let pointerDownEvent;
    canvas.onpointerdown = (event) => {
      pointerDownEvent = event;
    };
    canvas.onclick = (event) => {
      const isDrag =
        Math.hypot(event.clientX - pointerDownEvent.clientX, event.clientY - pointerDownEvent.clientY) > 4;
      if (!isDrag && event.detail < 2) onPick(viewport.pickPrim(event.offsetX, event.offsetY));
    };
    canvas.ondblclick = () => viewport.frameSelection();
    canvas.addEventListener("webglcontextrestored", () => viewport.requestRender());
    const resizeObserver = new ResizeObserver(() => this.redrawIfResized());
    const themeObserver = new MutationObserver(() => viewport.updateThemeColors());
    resizeObserver.observe(canvas);
    themeObserver.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    signal.addEventListener("abort", () => {
      resizeObserver.disconnect();
      themeObserver.disconnect();
      viewport.dispose();
    });
  }

  /** Renders immediately if the size has changed, because resizing clears the canvas. */
  redrawIfResized() {
    if (this.viewport?.updateSize()) this.viewport.renderFrame();
  }

  /** Toggles a layer. The heat map hides the visuals, colliders and joints until it is turned off. */
  toggleLayer(name) {
    const { visibleLayers } = this;
    if (!this.buttons.has(name)) return;
    if (visibleLayers.has("heat") && ["heat", "visuals", "colliders"].includes(name)) {
      for (const layer of [...this.suspendedLayers, name]) visibleLayers.add(layer);
      visibleLayers.delete("heat");
    } else if (!visibleLayers.delete(name)) {
      if (name === "heat")
        this.suspendedLayers = ["visuals", "colliders", "joints"].filter((layer) =>
          visibleLayers.delete(layer),
        );
      visibleLayers.add(name);
    }
    this.updateControls();
  }

  selectPrims(ranges, shouldFrame) {
    if (!this.viewport) return;
    this.viewport.selectPrims(ranges);
    if (shouldFrame) this.viewport.frameSelection();
    this.updateControls();
  }

  updateControls() {
    for (const [name, button] of this.buttons)
      button.setAttribute("aria-pressed", this.visibleLayers.has(name));
    this.hatchLegend.hidden = !["visuals", "colliders"].every((name) => this.visibleLayers.has(name));
    this.heatLegend.hidden = !this.visibleLayers.has("heat");
    if (this.visibleLayers.has("heat"))
      this.maxDistanceLabel.textContent = formatLength(this.viewport.updateHeatRange());
    this.viewport.requestRender();
  }

  updateOverlays(viewport) {
    this.axisGizmo.updateOrientation(viewport.orbitCamera.camera);
    const showsAllLabels = this.labels.length <= 12;
    for (const [i, { body, point, prim }] of this.data.labels.entries()) {
      const screenPosition =
        this.visibleLayers.has("belts") &&
        (showsAllLabels || viewport.selectionMask[prim]) &&
        viewport.projectPoint(body, point);
      this.labels[i].hidden = !screenPosition;
      if (screenPosition)
        this.labels[i].style.translate =
          `${Math.round(screenPosition[0])}px ${Math.round(screenPosition[1])}px`;
    }
  }
}
