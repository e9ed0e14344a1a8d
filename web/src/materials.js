// One shader draws everything. Each instance is placed in its body's frame and the bodies' poses are a texture,
// so that a frame of playback uploads only those poses.
import { DoubleSide, ShaderMaterial } from "three";

export const TEXTURE_WIDTH = 1024;

const vertexShader = `
uniform highp sampler2D poses;
uniform sampler2D selection;
uniform bool selectedOnly;
uniform vec3 palette[8], tint;
in vec4 row0, row1, row2;
in vec2 owner; // body and prim
in vec4 instanceColor; // RGB, and the palette offset or heat gain for the vertex values
in float value;
out vec3 viewPosition;
out float scaledValue;
out vec2 localPosition;
flat out vec4 vertexColor; // its alpha is negative where nothing was measured

ivec2 getTexelCoordinates(int i) { return ivec2(i % ${TEXTURE_WIDTH}, i / ${TEXTURE_WIDTH}); }

void main() {
  int body = int(owner.x), prim = int(owner.y);
  vec4 translation = texelFetch(poses, getTexelCoordinates(2 * body), 0);
  vec4 rotation = texelFetch(poses, getTexelCoordinates(2 * body + 1), 0);
  vec3 p = vec4(position, 1.0) * mat3x4(row0, row1, row2);
  p += 2.0 * cross(rotation.xyz, cross(rotation.xyz, p) + rotation.w * p) + translation.xyz;
  viewPosition = (viewMatrix * vec4(p, 1.0)).xyz;
  #ifdef HATCH
    viewPosition *= 1.006; // depth bias: visible only where the collider protrudes from the meshes
  #endif
  gl_Position = projectionMatrix * vec4(viewPosition, 1.0);
  bool isCulled = selectedOnly && texelFetch(selection, getTexelCoordinates(prim), 0).r == 0.0;
  if (isCulled || translation.w == 0.0 || !(length(viewPosition) < 1e12)) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);

  scaledValue = value * instanceColor.a;
  localPosition = position.xy;
  vertexColor = instanceColor;
  #if defined(PICK)
    vertexColor.rgb = vec3((ivec3(prim + 1) >> ivec3(0, 8, 16)) & 255) / 255.0;
  #elif defined(TINT)
    vertexColor.rgb = tint;
  #elif defined(HULLS)
    if (instanceColor.a >= 0.0) vertexColor.rgb = palette[int(instanceColor.a + value) % 8];
  #elif defined(GREYSCALE)
    vertexColor.rgb = vec3(0.62 + 0.36 * dot(instanceColor.rgb, vec3(0.3, 0.6, 0.1)));
  #elif !defined(HEAT)
    vertexColor.rgb *= 1.0 - value;
  #endif
}`;

const fragmentShader = `
uniform float opacity, brightness, heatRange, pixelRatio;
uniform vec3 ramp[5], up;
in vec3 viewPosition;
in float scaledValue;
in vec2 localPosition;
flat in vec4 vertexColor;

void main() {
  vec3 color = vertexColor.rgb;
  #ifdef HEAT
    float t = 4.0 * clamp(scaledValue / heatRange, 0.0, 0.9999);
    if (vertexColor.a >= 0.0) color = mix(ramp[int(t)], ramp[int(t) + 1], fract(t));
  #endif
  #ifdef SHADE
    // A screen-space normal faces the camera whatever the winding or mirroring.
    vec3 n = normalize(cross(dFdx(viewPosition) / viewPosition.z, dFdy(viewPosition) / viewPosition.z));
    float hemisphereLight = 0.5 + 0.5 * dot(n, mat3(viewMatrix) * up);
    float keyLight = max(dot(n, normalize(vec3(-0.45, 0.5, 0.75))), 0.0);
    color *= 1.0 - SHADE * (1.0 - 0.5 * hemisphereLight - 0.6 * keyLight);
  #endif
  gl_FragColor = vec4(color * brightness, opacity);
  #ifdef FADE
    gl_FragColor.a *= 1.0 - smoothstep(0.3, 1.0, length(localPosition));
  #endif
  #ifdef HATCH
    if (mod(gl_FragCoord.x - gl_FragCoord.y, 7.0 * pixelRatio) > 2.5 * pixelRatio) discard;
  #endif
}`;

function createMaterial(sharedUniforms, defines, { opacity = 1, brightness = 1, ...options } = {}) {
  return new ShaderMaterial({
    uniforms: { ...sharedUniforms, opacity: { value: opacity }, brightness: { value: brightness } },
    vertexShader,
    fragmentShader,
    defines,
    side: DoubleSide,
    forceSinglePass: true,
    transparent: opacity < 1,
    depthWrite: opacity === 1,
    ...options,
  });
}

/** Creates the material of each render pass. All use `sharedUniforms`. */
export function createLayerMaterials(sharedUniforms) {
  const edgeDepthOffset = { polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 1 };
  const hullDefines = { HULLS: 1, SHADE: "0.5" };
  return {
    visual: createMaterial(sharedUniforms, { SHADE: "0.62" }),
    // Greyscale, so that it does not tint the collider overlay.
    greyscale: createMaterial(sharedUniforms, { GREYSCALE: 1, SHADE: "0.62" }),
    hatch: createMaterial(sharedUniforms, { ...hullDefines, HATCH: 1 }, { brightness: 0.8 }),
    plane: createMaterial(sharedUniforms, { HULLS: 1, FADE: 1 }, { ...edgeDepthOffset, opacity: 0.13 }),
    hulls: createMaterial(sharedUniforms, hullDefines, edgeDepthOffset),
    depth: createMaterial(sharedUniforms, hullDefines, { ...edgeDepthOffset, colorWrite: false }),
    overlay: createMaterial(sharedUniforms, hullDefines, { ...edgeDepthOffset, opacity: 0.5 }),
    ghost: createMaterial(sharedUniforms, hullDefines, { ...edgeDepthOffset, opacity: 0.14 }),
    tinted: createMaterial(sharedUniforms, { TINT: 1, SHADE: "0.5" }, { ...edgeDepthOffset, opacity: 0.4 }),
    tintedEdges: createMaterial(sharedUniforms, { TINT: 1 }, { opacity: 0.9 }),
    edges: createMaterial(sharedUniforms, { HULLS: 1 }, { opacity: 0.8, brightness: 0.55 }),
    heat: createMaterial(sharedUniforms, { HEAT: 1, SHADE: "0.3" }),
    marker: createMaterial(sharedUniforms, { SHADE: "0.25" }),
    translucentMarker: createMaterial(sharedUniforms, { SHADE: "0.25" }, { opacity: 0.32 }),
    line: createMaterial(sharedUniforms, {}),
    pick: createMaterial(sharedUniforms, { PICK: 1 }),
  };
}

/** Creates the full-screen material that outlines the selection mask. */
export function createOutlineMaterial(uniforms) {
  return new ShaderMaterial({
    uniforms,
    transparent: true,
    depthTest: false,
    vertexShader:
      "out vec2 planePosition; void main() { planePosition = uv; gl_Position = vec4(position.xy, 0.0, 1.0); }",
    fragmentShader: `
      uniform sampler2D mask;
      uniform vec2 pixelSize;
      uniform vec3 accent;
      in vec2 planePosition;
      void main() {
        float coverage = texture(mask, planePosition).a, neighborCoverage = 0.0;
        for (float a = 0.0; a < 6.2; a += 0.7854) {
          neighborCoverage += texture(mask, planePosition + 3.0 * pixelSize * vec2(cos(a), sin(a))).a;
        }
        gl_FragColor = vec4(accent, min(0.6 * neighborCoverage, 1.0) * (1.0 - coverage));
      }`,
  });
}

/** Creates the material of a grid that fades towards the edge of its quad. */
export function createGridMaterial(uniforms) {
  return new ShaderMaterial({
    uniforms,
    transparent: true,
    depthWrite: false,
    side: DoubleSide,
    forceSinglePass: true,
    polygonOffset: true, // in front of a floor that it lies on
    polygonOffsetFactor: -2,
    polygonOffsetUnits: -8,
    vertexShader: `
      out vec2 planePosition;
      void main() {
        planePosition = position.xy;
        gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
      }`,
    fragmentShader: `
      uniform float cellCount;
      uniform vec3 gridColor;
      in vec2 planePosition;
      void main() {
        vec2 p = planePosition * cellCount, width = fwidth(p);
        vec2 line = (1.0 - min(abs(fract(p - 0.5) - 0.5) / width, 1.0)) * (1.0 - smoothstep(0.1, 0.4, width));
        gl_FragColor = vec4(gridColor, 0.3 * max(line.x, line.y) * (1.0 - smoothstep(0.25, 1.0, length(planePosition))));
      }`,
  });
}
