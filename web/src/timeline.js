// Playback: the scrubber, the poses of each frame, and plots of the selection. See report/view/playback.py.
import { createElement, createIcon, createSvgElement, formatNumber } from "./dom.js";

/** Returns the last frame at or before `time`. */
function findFrame(times, time) {
  return Math.max(
    times.findLastIndex((item) => item <= time),
    0,
  );
}

/** Returns a joint's positions, or the speed and height of a prim's body, or else the maximum speed of all bodies. */
function listSeries(run, prim, body) {
  const { times, bodies, speed, position, upAxis, originHeight, joints, coordinates } = run;
  const getTrack = (values, index) => values.subarray(index * times.length, (index + 1) * times.length);
  const jointSeries = joints.flatMap((joint, i) =>
    joint.prim === prim ? [{ ...joint, values: getTrack(coordinates, i) }] : [],
  );
  if (jointSeries.length) return jointSeries;
  const row = bodies.indexOf(body);
  if (row < 0) return [{ name: "Fastest body", unit: " m/s", values: run.maxSpeed }];
  const heights = getTrack(position, 3 * row + upAxis).map((height) => height + originHeight);
  return [
    { name: "Speed", unit: " m/s", values: getTrack(speed, row) },
    { name: "Height", unit: " m", values: heights },
  ];
}

/** Plots one quantity. `curves` has a series and its run for each engine, the main one first. */
function createPlot(curves, seekTime) {
  const [{ name, unit, run: mainRun }] = curves;
  const [startTime, duration] = [mainRun.times[0], mainRun.times.at(-1) - mainRun.times[0]];
  const finiteValues = curves.flatMap(({ values }) => [...values.filter(Number.isFinite)]);
  const [minValue, maxValue] = [Math.min(...finiteValues), Math.max(...finiteValues)];
  const valueRange = Math.max(maxValue - minValue, 0.01); // so that jitter does not fill the plot
  const computeX = (time) => ((1000 * (time - startTime)) / duration).toFixed(2);
  const computeY = (value) => (50 - (90 * (value - (minValue + maxValue) / 2)) / valueRange).toFixed(2);
  const polylines = curves.map(({ run, values }) => {
    const points = [...values]
      .map((value, i) => (Number.isFinite(value) ? `${computeX(run.times[i])},${computeY(value)} ` : ""))
      .join("");
    return createSvgElement("polyline", { points, class: `run-${run.index}` });
  });
  const cursor = createSvgElement("line", { y2: 100 });
  const chart = createSvgElement(
    "svg",
    { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${name} over time` },
    polylines,
    cursor,
  );
  chart.onpointerdown = chart.onpointermove = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    if (event.buttons === 1) seekTime(startTime + ((event.clientX - left) / width) * duration);
  };
  const formatValue = (value) => formatNumber(Math.round(value * 1000) / 1000, 4);
  const outputs = curves.map(({ run }) => createElement(`output.run-${run.index}`, { title: run.engine }));
  const range = createElement(
    "span.muted",
    {},
    `${formatValue(minValue)} to ${formatValue(maxValue)}${unit}`,
  );
  const showTime = (time) => {
    cursor.setAttribute("transform", `translate(${computeX(time)})`);
    for (const [i, { run, values }] of curves.entries()) {
      const value = values[findFrame(run.times, time)];
      outputs[i].textContent = Number.isFinite(value) ? `${formatValue(value)}${unit}` : "absent";
    }
  };
  return {
    element: createElement(
      "figure.plot",
      {},
      createElement("figcaption", {}, createElement("span.muted", {}, name), outputs, range),
      chart,
    ),
    showTime,
  };
}

/** Writes the body poses of a run's `frame` into the pose table `poses`. */
function writePoses({ times, bodies, position, orientation }, frame, poses) {
  for (const [row, body] of bodies.entries()) {
    const pose = poses.subarray(8 * body, 8 * body + 8);
    for (let k = 0; k < 3; k++) pose[k] = position[(3 * row + k) * times.length + frame];
    for (let k = 0; k < 4; k++) pose[4 + k] = orientation[(4 * row + k) * times.length + frame] / 32767;
    if (Number.isNaN(pose[0])) pose.fill(0, 0, 4);
    else pose[3] = 1;
  }
}

export class Timeline {
  frame = 0;
  plots = [];

  /** `playbacks` has the main run, then the overlays. */
  constructor(playbacks, viewportPanel) {
    const [playback] = playbacks;
    this.runs = playbacks.map((run, index) => ({ ...run, index, isVisible: true }));
    Object.assign(this, { playback, viewportPanel, frameCount: playback.times.length });
    this.button = createElement("button.play", { onclick: () => this.togglePlayback() });
    const range = { type: "range", min: 0, max: this.frameCount - 1, value: 0, "aria-label": "Time" };
    this.slider = createElement("input", {
      ...range,
      oninput: () => this.seekFrame(this.slider.valueAsNumber),
    });
    this.clock = createElement("span.clock");
    const speeds = [0.1, 0.25, 0.5, 1, 2].map((speed) => new Option(`${speed}×`, speed, false, speed === 1));
    this.speed = createElement("select", { "aria-label": "Playback speed" }, speeds);
    this.charts = createElement("div.plots");
    const transport = createElement(
      "div.transport",
      {},
      this.button,
      this.slider,
      this.clock,
      this.speed,
      this.createLegend(),
    );
    this.element = createElement("section.timeline", { "aria-label": "Playback" }, this.charts, transport);
    this.pausePlayback();
    this.selectPrim(-1);
  }

  /** Creates the legend, which names each run's engine. An overlay's entry toggles it. */
  createLegend() {
    const [mainRun, ...overlays] = this.runs;
    const buttons = overlays.map((run) => {
      const onclick = () => {
        run.isVisible = !run.isVisible;
        button.setAttribute("aria-pressed", run.isVisible);
        this.viewportPanel.viewport?.setOverlayVisibility(run.index, run.isVisible);
        this.selectPrim(...this.selection);
      };
      const attributes = { "aria-pressed": true, title: `Show or hide the run on ${run.engine}`, onclick };
      const button = createElement(`button.switch.run-${run.index}`, attributes, run.engine);
      return button;
    });
    const label = createElement("span.switch.run-0", { title: "The engine that ran" }, mainRun.engine);
    return createElement("div.engines", { role: "group", "aria-label": "Engines" }, label, buttons);
  }

  /** Plots the series of a prim and its body, for each visible run. */
  selectPrim(prim, body) {
    this.selection = [prim, body];
    const curves = this.runs
      .filter((run) => run.isVisible)
      .flatMap((run) => listSeries(run, prim, body).map((series) => ({ ...series, run })));
    const { times } = this.playback;
    this.plots = [...Map.groupBy(curves, (curve) => curve.name).values()].map((group) =>
      createPlot(group, (time) => this.seekFrame(findFrame(times, time + (times[1] - times[0]) / 2))),
    );
    this.charts.replaceChildren(...this.plots.map((item) => item.element));
    for (const item of this.plots) item.showTime(times[this.frame]);
  }

  showFrame(frame) {
    const { times } = this.playback;
    const { viewport } = this.viewportPanel;
    this.frame = frame;
    this.slider.value = frame;
    this.slider.setAttribute("aria-valuetext", `${times[frame].toFixed(2)} seconds`);
    this.clock.textContent = `${times[frame].toFixed(2)} / ${times.at(-1).toFixed(2)} s`;
    for (const item of this.plots) item.showTime(times[frame]);
    if (!viewport) return;
    for (const run of this.runs) {
      const runFrame = run.index ? findFrame(run.times, times[frame]) : frame;
      writePoses(run, runFrame, viewport.getPoseTexture(run.index).image.data);
      viewport.uploadPoses(run.index);
    }
  }

  seekFrame(frame) {
    this.pausePlayback();
    this.showFrame(Math.min(Math.max(frame, 0), this.frameCount - 1));
  }

  setButtonState(name, text) {
    this.button.replaceChildren(createIcon(name));
    this.button.setAttribute("aria-label", text);
  }

  pausePlayback() {
    cancelAnimationFrame(this.animationFrameId);
    this.animationFrameId = 0;
    this.setButtonState("play", "Play");
  }

  togglePlayback() {
    if (this.animationFrameId) return this.pausePlayback();
    const { times } = this.playback;
    if (this.frame === this.frameCount - 1) this.showFrame(0);
    let [time, previousTime] = [times[this.frame], performance.now()];
    const advancePlayback = () => {
      const now = performance.now();
      time += ((now - previousTime) / 1000) * this.speed.value;
      previousTime = now;
      const frame = findFrame(times, time);
      if (frame !== this.frame) this.showFrame(frame);
      if (frame === this.frameCount - 1) this.pausePlayback();
      else this.animationFrameId = requestAnimationFrame(advancePlayback);
    };
    this.setButtonState("pause", "Pause");
    advancePlayback();
  }
}
