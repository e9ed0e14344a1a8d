// A render layer: one instance batch and one draw call per geometry. See report/view/draw_list.py.
import * as THREE from "three";

// An instance is a 3×4 matrix, its body and prim, and its colour and colour parameter.
const INSTANCE_ATTRIBUTES = {
  row0: [4, 0],
  row1: [4, 4],
  row2: [4, 8],
  owner: [2, 12],
  instanceColor: [4, 14],
};
const STRIDE = 18;
const BODY_OFFSET = 12;
const PRIM_OFFSET = 13;
const GAIN_OFFSET = 17;

/** Creates the buffers of one geometry, which all layers share. */
export function createGeometryBuffers({ points, triangles, edges, values, maxValue }) {
  const position = new THREE.BufferAttribute(points, 3);
  return {
    position,
    value: new THREE.BufferAttribute(values ?? new Uint8Array(position.count), 1),
    triangles: new THREE.BufferAttribute(triangles, 1),
    edges: edges?.length && new THREE.BufferAttribute(edges, 1),
    box: new THREE.Box3().setFromArray(points),
    maxValue,
  };
}

function createInstancedObject(ObjectClass, buffers, index, instances) {
  const geometry = new THREE.InstancedBufferGeometry().setIndex(index);
  geometry.setAttribute("position", buffers.position).setAttribute("value", buffers.value);
  for (const [name, [size, offset]] of Object.entries(INSTANCE_ATTRIBUTES)) {
    geometry.setAttribute(name, new THREE.InterleavedBufferAttribute(instances, size, offset));
  }
  geometry.instanceCount = instances.count;
  return Object.assign(new ObjectClass(geometry), { frustumCulled: false, matrixAutoUpdate: false });
}

export class RenderLayer {
  surfaces = new THREE.Scene();
  edges = new THREE.Scene();

  constructor({ columns, runs }, geometries) {
    const instanceCount = columns.length / STRIDE;
    this.rows = columns.map((_, i) => columns[(i % STRIDE) * instanceCount + Math.floor(i / STRIDE)]);
    this.batches = runs.map(([geometry, firstRow, count]) => {
      const buffers = geometries.get(geometry);
      const rows = this.rows.subarray(firstRow * STRIDE, (firstRow + count) * STRIDE);
      const instances = new THREE.InstancedInterleavedBuffer(rows, STRIDE);
      this.surfaces.add(createInstancedObject(THREE.Mesh, buffers, buffers.triangles, instances));
      if (buffers.edges)
        this.edges.add(createInstancedObject(THREE.LineSegments, buffers, buffers.edges, instances));
      return { buffers, rows };
    });
  }

  /** Yields the instances of the prims that are set in `mask`, or all of them. */
  *iterateInstances(mask) {
    for (const { buffers, rows } of this.batches) {
      for (let offset = 0; offset < rows.length; offset += STRIDE) {
        if (!mask || mask[rows[offset + PRIM_OFFSET]])
          yield [buffers, rows.subarray(offset, offset + STRIDE)];
      }
    }
  }

  /** Expands `box` to contain the instances in `mask`, with body poses from `getBodyMatrix`. */
  expandBox(box, mask, getBodyMatrix) {
    const [instanceBox, matrix] = [new THREE.Box3(), new THREE.Matrix4()];
    for (const [buffers, row] of this.iterateInstances(mask)) {
      matrix.set(...row.subarray(0, BODY_OFFSET), 0, 0, 0, 1).premultiply(getBodyMatrix(row[BODY_OFFSET]));
      box.union(instanceBox.copy(buffers.box).applyMatrix4(matrix));
    }
  }

  /** Returns the maximum vertex value of the instances in `mask`. */
  computeMaxValue(mask) {
    let maxValue = 0;
    for (const [buffers, row] of this.iterateInstances(mask))
      maxValue = Math.max(maxValue, buffers.maxValue * row[GAIN_OFFSET]);
    return maxValue;
  }
}
