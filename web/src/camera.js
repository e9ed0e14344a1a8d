// The orbit camera: pointer and keyboard controls, and framing an AABB.
import { PerspectiveCamera, Sphere, Vector3 } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";

const TRANSITION_MILLISECONDS = 280;
const KEY_ROTATION_RADIANS = Math.PI / 16;

export class OrbitCamera {
  camera = new PerspectiveCamera(32);

  constructor(canvas, { up, eye }, onChange) {
    this.camera.up.fromArray(up);
    this.camera.position.fromArray(eye);
    this.controls = new OrbitControls(this.camera, canvas);
    this.controls.zoomToCursor = true;
    this.controls.addEventListener("change", onChange);
    this.controls.addEventListener("start", () => this.cancelTransition());
    canvas.addEventListener("keydown", (event) => this.handleKeyDown(event));
  }

  handleKeyDown(event) {
    const { controls } = this;
    const direction = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
      event.key
    ];
    const zoom = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || zoom)) return;
    event.preventDefault();
    if (zoom) controls.dollyIn(zoom);
    else if (event.shiftKey) controls.pan(40 * direction[0], 40 * direction[1]);
    else if (direction[0]) controls.rotateLeft(KEY_ROTATION_RADIANS * direction[0]);
    else controls.rotateUp(KEY_ROTATION_RADIANS * direction[1]);
  }

  /** Translates the camera, without rotating it, until `box` covers `fillFraction` of the view. */
  frameBox(box, fillFraction, isAnimated) {
    const { camera, controls } = this;
    const center = box.getCenter(new Vector3());
    const inverseRotation = camera.quaternion.clone().invert();
    const slope = Math.tan((camera.fov * Math.PI) / 360) * fillFraction;
    let distance = 1e-4;
    for (let i = 0; i < 8; i++) {
      const corner = new Vector3(
        ...["x", "y", "z"].map((axis, k) => ((i >> k) & 1 ? box.max : box.min)[axis]),
      );
      corner.sub(center).applyQuaternion(inverseRotation);
      const halfExtent = Math.max(Math.abs(corner.x) / camera.aspect, Math.abs(corner.y));
      distance = Math.max(distance, corner.z + halfExtent / slope);
    }
    const position = new Vector3(0, 0, distance).applyQuaternion(camera.quaternion).add(center);
    const [startPosition, startTarget, startTime] = [
      camera.position.clone(),
      controls.target.clone(),
      performance.now(),
    ];
    const isInstant = !isAnimated || matchMedia("(prefers-reduced-motion: reduce)").matches;
    const updateTransition = () => {
      const t = isInstant ? 1 : Math.min((performance.now() - startTime) / TRANSITION_MILLISECONDS, 1);
      camera.position.lerpVectors(startPosition, position, t * (2 - t));
      controls.target.lerpVectors(startTarget, center, t * (2 - t));
      controls.update();
      if (t < 1) this.animationFrameId = requestAnimationFrame(updateTransition);
    };
    this.cancelTransition();
    updateTransition();
  }

  cancelTransition() {
    cancelAnimationFrame(this.animationFrameId);
  }

  /** Sets the near and far planes so that `box` is not clipped at any camera distance. */
  updateClippingPlanes(box) {
    const { camera } = this;
    const { center, radius } = box.getBoundingSphere(new Sphere());
    const distance = camera.position.distanceTo(this.controls.target);
    camera.near = distance / 50;
    camera.far = 100 * (distance + radius) + camera.position.distanceTo(center);
    camera.updateProjectionMatrix();
  }
}
