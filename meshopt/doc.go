// Package meshopt makes meshes small. It orders triangles and vertices for
// compression, and reads and writes the bitstreams of the glTF extensions
// EXT_meshopt_compression and KHR_meshopt_compression. It knows no file format.
//
// To compress a mesh, quantize its vertices (the Pack functions write filtered
// elements), call [Weld] and [Reorder], and pass the results to
// [EncodeTriangles] and [EncodeVertices]. [Stream.Decode] undoes every encoder.
//
// The same input gives the same bytes on every machine and for any number of
// jobs. Decoding distrusts its input and returns errors; the other functions
// panic on arguments that break their documented rules. For an index that is out
// of range that may be on another goroutine, so check those from a file first.
//
// Functions that take a context work on every core. Cancelling it stops none of them.
package meshopt
