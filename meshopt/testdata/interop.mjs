// Runs the reference codec for interop_test.go. Reads a JSON list of views, each
// with a stream of ours and the bytes it was made from, and answers with what the
// reference decodes from that stream and what it encodes from those bytes.
import { readFileSync } from 'node:fs';
import { MeshoptDecoder, MeshoptEncoder } from 'meshoptimizer';

await Promise.all([MeshoptDecoder.ready, MeshoptEncoder.ready]);

const bytes = (text) => new Uint8Array(Buffer.from(text ?? '', 'base64'));
const base64 = (data) => Buffer.from(data).toString('base64');

const filters = {
  OCTAHEDRAL: MeshoptEncoder.encodeFilterOct,
  QUATERNION: MeshoptEncoder.encodeFilterQuat,
  EXPONENTIAL: MeshoptEncoder.encodeFilterExp,
  COLOR: MeshoptEncoder.encodeFilterColor,
};

function decode({ Count, Stride, Mode, Filter }, data) {
  const decoded = new Uint8Array(Count * Stride);
  MeshoptDecoder.decodeGltfBuffer(decoded, Count, Stride, data, Mode, Filter || 'NONE');
  return base64(decoded);
}

// With a filter, the source is floats.
function encode({ Count, Stride, Mode, Filter, Source, Bits, Version }) {
  let source = bytes(Source);
  if (Mode !== 'ATTRIBUTES') return MeshoptEncoder.encodeGltfBuffer(source, Count, Stride, Mode);
  if (Filter) source = filters[Filter](new Float32Array(source.buffer), Count, Stride, Bits);
  return MeshoptEncoder.encodeVertexBufferLevel(source, Count, Stride, 3, Version);
}

const answers = JSON.parse(readFileSync(0, 'utf8')).map((view) => {
  const theirs = encode(view);
  return { OursDecoded: decode(view, bytes(view.Data)), Theirs: base64(theirs), TheirsDecoded: decode(view, theirs) };
});
process.stdout.write(JSON.stringify(answers));
