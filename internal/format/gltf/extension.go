package gltf

import (
	"cmp"
	"encoding/json"
)

// Names of the extensions that a caller of [Writer] chooses.
const (
	ExtMeshopt       = "EXT_meshopt_compression"
	KHRMeshopt       = "KHR_meshopt_compression"
	MeshQuantization = "KHR_mesh_quantization"
	GPUInstancing    = "EXT_mesh_gpu_instancing"
)

const (
	lightsPunctual    = "KHR_lights_punctual"
	materialsVariants = "KHR_materials_variants"
)

// DocumentExtensions holds the lists that nodes and primitives refer to.
type DocumentExtensions struct {
	Lights struct {
		Lights []json.RawMessage `json:"lights"`
	} `json:"KHR_lights_punctual,omitzero"`
	Variants struct {
		Variants []Variant `json:"variants"`
	} `json:"KHR_materials_variants,omitzero"`
}

// Variant is a named look of the scene.
type Variant struct {
	Name string `json:"name"`
}

// NodeExtensions are the extensions of a node.
type NodeExtensions struct {
	Instancing *Instancing `json:"EXT_mesh_gpu_instancing,omitempty"`
	Light      *LightRef   `json:"KHR_lights_punctual,omitempty"`
	Visibility struct {
		Visible *bool `json:"visible,omitempty"`
	} `json:"KHR_node_visibility,omitzero"`
}

// Instancing names the accessors for TRANSLATION, ROTATION and SCALE.
type Instancing struct {
	Attributes map[string]int `json:"attributes"`
}

// LightRef puts a light at a node.
type LightRef struct {
	Light int `json:"light"`
}

// PrimitiveExtensions are the extensions of a primitive.
type PrimitiveExtensions struct {
	Variants *VariantMappings `json:"KHR_materials_variants,omitempty"`
	Draco    json.RawMessage  `json:"KHR_draco_mesh_compression,omitempty"`
}

// VariantMappings gives a primitive's material in each variant.
type VariantMappings struct {
	Mappings []VariantMapping `json:"mappings"`
}

// VariantMapping is a material and the variants that use it.
type VariantMapping struct {
	Material int   `json:"material"`
	Variants []int `json:"variants"`
}

// TextureSource is the image that an extension offers for a texture.
type TextureSource struct {
	Source *int `json:"source,omitempty"`
}

// MeshoptExtensions holds an object under either name of meshopt compression.
type MeshoptExtensions[T any] struct {
	EXT *T `json:"EXT_meshopt_compression,omitempty"`
	KHR *T `json:"KHR_meshopt_compression,omitempty"`
}

// Meshopt returns whichever is present, or nil.
func (e MeshoptExtensions[T]) Meshopt() *T { return cmp.Or(e.KHR, e.EXT) }

func underMeshopt[T any](name string, object T) MeshoptExtensions[T] {
	if name == KHRMeshopt {
		return MeshoptExtensions[T]{KHR: &object}
	}
	return MeshoptExtensions[T]{EXT: &object}
}

// Compression says where a buffer view's compressed bytes are, and how to decode them.
type Compression struct {
	Buffer     int    `json:"buffer"`
	ByteOffset int    `json:"byteOffset,omitempty"`
	ByteLength int    `json:"byteLength"`
	ByteStride int    `json:"byteStride"`
	Count      int    `json:"count"`
	Mode       string `json:"mode"`
	Filter     string `json:"filter,omitempty"`
}

// Fallback marks a buffer that only gives decompressed views an address.
type Fallback struct {
	Fallback bool `json:"fallback"`
}
