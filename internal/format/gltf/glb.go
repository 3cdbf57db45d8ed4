package gltf

// The GLB container: a header of magic, version and length, then chunks that
// each start with a length and a type.
const (
	glbMagic        = 0x46546C67 // "glTF"
	jsonChunkType   = 0x4E4F534A // "JSON"
	binaryChunkType = 0x004E4942 // "BIN"
	glbHeaderSize   = 12
	chunkHeaderSize = 8
)
