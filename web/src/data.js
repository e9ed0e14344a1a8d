// Decodes the format that report/view/packing.py writes.

const ARRAY_TYPES = { f4: Float32Array, i4: Int32Array, u4: Uint32Array, i2: Int16Array, u1: Uint8Array };

function decodeArray(bytes, [type, start, length]) {
  const values = new ARRAY_TYPES[type](length);
  const targetBytes = new Uint8Array(values.buffer);
  const bytesPerElement = values.BYTES_PER_ELEMENT;
  for (let plane = 0; plane < bytesPerElement; plane++) {
    const planeOffset = start + plane * length;
    for (let i = 0; i < length; i++) targetBytes[i * bytesPerElement + plane] = bytes[planeOffset + i];
  }
  return values;
}

/** Decodes the packed data in the element with this `id`. */
export async function decodePageData(id) {
  const text = atob(document.getElementById(id).textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const jsonLength = bytes.indexOf(0);
  const arrays = bytes.subarray(jsonLength + 1);
  const json = new TextDecoder().decode(bytes.subarray(0, jsonLength));
  return JSON.parse(json, (_, value) => (value?.$array ? decodeArray(arrays, value.$array) : value));
}
