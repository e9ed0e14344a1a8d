// The 3D view. It renders on demand.
import * as THREE from "three";
import { OrbitCamera } from "./camera.js";
import { createGeometryBuffers, RenderLayer } from "./layer.js";
import {
  createGridMaterial,
  createLayerMaterials,
  createOutlineMaterial,
  TEXTURE_WIDTH,
} from "./materials.js";

THREE.ColorManagement.enabled = false; // style sheet colours reach the screen unconverted

const SCENE_FILL_FRACTION = 0.78;

function createDataTexture(ArrayType, texelCount, channelCount, format, type) {
  const height = Math.ceil((texelCount + 1) / TEXTURE_WIDTH);
  const values = new ArrayType(TEXTURE_WIDTH * height * channelCount);
  const texture = new THREE.DataTexture(values, TEXTURE_WIDTH, height, format, type);
  return Object.assign(texture, { needsUpdate: true });
}

function createQuad(material) {
  const mesh = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
  return Object.assign(mesh, { frustumCulled: false });
}

export class Viewport {
  hasSelection = false;

  /** Throws if WebGL 2 is missing. `visibleLayers` is a set of names; `onRender` is called after each frame. */
  constructor(canvas, data, visibleLayers, onRender) {
    Object.assign(this, { canvas, visibleLayers, onRender });
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: !data.isLargeScene, alpha: true });
    Object.assign(this.renderer, { autoClear: false, sortObjects: false });
    this.renderer.setClearColor(0, 0); // the page shows through
    this.orbitCamera = new OrbitCamera(canvas, data, () => this.requestRender());
    this.sceneBox = new THREE.Box3().setFromArray(data.bounds);
    this.outlineTarget = new THREE.WebGLRenderTarget();
    this.pickTarget = new THREE.WebGLRenderTarget(1, 1);

    const geometries = new Map(
      Object.entries(data.geometries).map(([id, geometry]) => [Number(id), createGeometryBuffers(geometry)]),
    );
    const entries = Object.entries(data.layers).map(([name, layer]) => [
      name,
      new RenderLayer(layer, geometries),
    ]);
    this.layers = Object.fromEntries(entries);

    const createPoseTexture = () =>
      createDataTexture(Float32Array, data.poses.length / 4, 4, THREE.RGBAFormat, THREE.FloatType);
    const poses = createPoseTexture();
    // An overlay's poses start as zeros, which hides the bodies that have no track.
    this.overlays = data.overlays.map(() => ({ poses: createPoseTexture(), isVisible: true }));
    const selection = createDataTexture(
      Uint8Array,
      data.prims.name.length,
      1,
      THREE.RedFormat,
      THREE.UnsignedByteType,
    );
    this.poses = poses.image.data;
    this.selectionMask = selection.image.data;
    this.poses.set(data.poses);
    const values = {
      poses,
      selection,
      up: this.orbitCamera.camera.up,
      selectedOnly: false,
      mask: this.outlineTarget.texture,
      pixelSize: new THREE.Vector2(),
      cellCount: data.grid.cellCount,
      heatRange: 1,
      pixelRatio: 1,
      ...{ palette: null, ramp: null, tint: null, accent: null, gridColor: null }, // see updateThemeColors
    };
    this.uniforms = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
    this.materials = createLayerMaterials(this.uniforms);
    this.outline = createQuad(createOutlineMaterial(this.uniforms));
    this.grid = createQuad(createGridMaterial(this.uniforms));
    this.grid.position.fromArray(data.grid.center);
    this.grid.scale.setScalar(data.grid.cellCount * data.grid.step);
    this.grid.quaternion.setFromUnitVectors(new THREE.Vector3(0, 0, 1), this.orbitCamera.camera.up);
    this.isLargeScene = data.isLargeScene;
    this.updateThemeColors();
  }

  /** Reads the colours from the style sheet. */
  updateThemeColors() {
    const style = getComputedStyle(this.canvas);
    const readColors = (name) =>
      style
        .getPropertyValue(name)
        .match(/#\w+/g)
        .map((hex) => new THREE.Color(hex));
    this.uniforms.palette.value = readColors("--hulls");
    for (const [i, overlay] of this.overlays.entries()) [overlay.tint] = readColors(`--run-${i + 1}`);
    this.uniforms.ramp.value = readColors("--ramp");
    this.uniforms.accent.value = readColors("--accent")[0];
    this.uniforms.gridColor.value = readColors("--muted")[0];
    this.requestRender();
  }

  updateSize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const size = `${width} ${height} ${devicePixelRatio}`;
    if (!width || !height || size === this.size) return false;
    this.uniforms.pixelRatio.value = Math.min(devicePixelRatio, 2);
    this.renderer.setDrawingBufferSize(width, height, this.uniforms.pixelRatio.value);
    this.outlineTarget.setSize(this.canvas.width, this.canvas.height);
    this.uniforms.pixelSize.value.set(1 / width, 1 / height);
    this.orbitCamera.camera.aspect = width / height;
    if (!this.size) this.orbitCamera.frameBox(this.sceneBox, SCENE_FILL_FRACTION, false);
    this.size = size;
    return true;
  }

  /** Highlights the prims in these ranges. */
  selectPrims(ranges) {
    this.selectionMask.fill(0);
    for (const [first, end] of ranges) this.selectionMask.fill(255, first, end);
    this.hasSelection = ranges.length > 0;
    this.uniforms.selection.value.needsUpdate = true;
    this.requestRender();
  }

  /** Sets and returns the heat map's range: the selection's maximum distance, or else the asset's. */
  updateHeatRange() {
    const { heat } = this.layers;
    this.uniforms.heatRange.value = Math.max(
      heat.computeMaxValue(this.selectionMask) || heat.computeMaxValue(),
      1e-4,
    );
    return this.uniforms.heatRange.value;
  }

  /** Returns the pose texture of a run: 0 is the main run, and the overlays follow. */
  getPoseTexture(runIndex) {
    return runIndex ? this.overlays[runIndex - 1].poses : this.uniforms.poses.value;
  }

  setOverlayVisibility(runIndex, isVisible) {
    this.overlays[runIndex - 1].isVisible = isVisible;
    this.requestRender();
  }

  uploadPoses(runIndex) {
    this.getPoseTexture(runIndex).needsUpdate = true;
    this.requestRender();
  }

  getBodyMatrix(body) {
    const rotation = new THREE.Quaternion().fromArray(this.poses, 8 * body + 4);
    return new THREE.Matrix4()
      .makeRotationFromQuaternion(rotation)
      .setPosition(...this.poses.subarray(8 * body, 8 * body + 3));
  }

  /** Frames the selection, or the whole asset if nothing of the selection is drawn. */
  frameSelection() {
    const box = new THREE.Box3();
    const includeLayer = (name) =>
      this.layers[name].expandBox(box, this.selectionMask, (body) => this.getBodyMatrix(body));
    for (const name of ["visuals", "colliders", "ghosts"]) includeLayer(name);
    const fillFraction = box.isEmpty() ? 0.3 : 0.62; // a marker alone needs its surroundings
    if (box.isEmpty()) for (const name of ["joints", "masses"]) includeLayer(name);
    this.updateSize();
    if (box.isEmpty()) this.orbitCamera.frameBox(this.sceneBox, SCENE_FILL_FRACTION, !this.isLargeScene);
    else this.orbitCamera.frameBox(box, fillFraction, !this.isLargeScene);
  }

  /** Returns the canvas position of `point` in the frame of `body`, or null if it is out of view. */
  projectPoint(body, point) {
    const { x, y, z } = new THREE.Vector3(...point)
      .applyMatrix4(this.getBodyMatrix(body))
      .project(this.orbitCamera.camera);
    if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) > 1) return null;
    return [((1 + x) * this.canvas.clientWidth) / 2, ((1 - y) * this.canvas.clientHeight) / 2];
  }

  /** Returns the prim drawn at canvas position (`x`, `y`), or -1. */
  pickPrim(x, y) {
    const { renderer, pickTarget, canvas } = this;
    const { camera } = this.orbitCamera;
    camera.setViewOffset(canvas.clientWidth, canvas.clientHeight, x, y, 1, 1);
    renderer.setRenderTarget(pickTarget);
    renderer.clear();
    for (const name of ["visuals", "colliders", "heat", "joints", "masses"]) {
      if (!this.visibleLayers.has(name)) continue;
      renderer.clearDepth();
      this.renderPass(name, "pick");
    }
    const pixel = new Uint8Array(4);
    renderer.readRenderTargetPixels(pickTarget, 0, 0, 1, 1, pixel);
    renderer.setRenderTarget(null);
    camera.clearViewOffset();
    return pixel[0] + (pixel[1] << 8) + (pixel[2] << 16) - 1;
  }

  requestRender() {
    this.animationFrameId ||= requestAnimationFrame(() => this.renderFrame());
  }

  renderPass(name, material, part = "surfaces") {
    const scene = this.layers[name][part];
    scene.overrideMaterial = this.materials[material];
    this.renderer.render(scene, this.orbitCamera.camera);
  }

  renderFrame() {
    this.orbitCamera.updateClippingPlanes(this.sceneBox);
    cancelAnimationFrame(this.animationFrameId);
    this.animationFrameId = 0;
    this.renderer.clear();
    this.renderSurfaces();
    if (this.visibleLayers.has("belts")) this.renderPass("belts", "marker");
    this.renderOverlayRuns();
    if (this.hasSelection) this.renderOutline();
    this.renderMarkers();
    this.onRender(this);
  }

  renderSurfaces() {
    const { renderer, visibleLayers } = this;
    const [visuals, colliders] = [visibleLayers.has("visuals"), visibleLayers.has("colliders")];
    if (visibleLayers.has("heat")) this.renderPass("heat", "heat");
    else if (visuals) this.renderPass("visuals", colliders ? "greyscale" : "visual");
    else if (colliders) this.renderPass("colliders", "hulls");
    renderer.render(this.grid, this.orbitCamera.camera);
    if (!colliders) return;
    this.renderPass("planes", "plane");
    if (visuals) {
      this.renderPass("colliders", "hatch");
      // Ignore the meshes' depth: coincident surfaces do not z-fight, and an enclosed collider is visible.
      renderer.clearDepth();
      this.renderPass("colliders", "depth");
      this.renderPass("colliders", "overlay");
    }
    if (!this.isLargeScene) this.renderPass("colliders", "edges", "edges");
    this.renderPass("ghosts", "ghost");
    this.renderPass("ghosts", "edges", "edges");
  }

  /** Renders each visible overlay's moving bodies in its colour, over everything that would occlude them. */
  renderOverlayRuns() {
    const { uniforms, visibleLayers } = this;
    const mainPoses = uniforms.poses.value;
    const name = visibleLayers.has("visuals") ? "visuals" : "colliders";
    for (const { poses, tint } of this.overlays.filter((overlay) => overlay.isVisible)) {
      uniforms.poses.value = poses;
      uniforms.tint.value = tint;
      this.renderer.clearDepth();
      this.renderPass(name, "depth");
      this.renderPass(name, "tinted");
      if (!this.isLargeScene && visibleLayers.has("colliders"))
        this.renderPass("colliders", "tintedEdges", "edges");
    }
    uniforms.poses.value = mainPoses;
  }

  renderOutline() {
    const { renderer, uniforms } = this;
    uniforms.selectedOnly.value = true;
    renderer.setRenderTarget(this.outlineTarget);
    renderer.clear();
    for (const name of ["visuals", "colliders", "ghosts", "joints"]) this.renderPass(name, "pick");
    renderer.setRenderTarget(null);
    uniforms.selectedOnly.value = false;
    renderer.render(this.outline, this.orbitCamera.camera);
  }

  /** Renders markers over surfaces. A selected prim's joint and centre of mass show even if toggled off. */
  renderMarkers() {
    const renderLayer = (name, isShownForSelection, renderPasses) => {
      this.uniforms.selectedOnly.value = !this.visibleLayers.has(name);
      if (this.visibleLayers.has(name) || (isShownForSelection && this.hasSelection)) renderPasses();
    };
    this.renderer.clearDepth();
    renderLayer("inertia", false, () => {
      this.renderPass("inertia", "depth"); // only the nearest face is tinted, however many boxes overlap
      this.renderPass("inertia", "ghost");
      this.renderer.clearDepth();
      this.renderPass("inertia", "line", "edges");
    });
    renderLayer("joints", true, () => {
      this.renderPass("joints", "marker");
      this.renderPass("limits", "translucentMarker");
      this.renderPass("limits", "line", "edges");
    });
    renderLayer("masses", true, () => this.renderPass("masses", "marker"));
    this.uniforms.selectedOnly.value = false;
  }

  dispose() {
    cancelAnimationFrame(this.animationFrameId);
    this.orbitCamera.cancelTransition();
    this.orbitCamera.controls.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss();
  }
}
