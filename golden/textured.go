package golden

import (
	"bytes"
	"image/jpeg"

	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

// texturedGLB has an image in each role, at sizes that are not whole blocks, and a broken one.
func texturedGLB() ([]byte, error) {
	var photo bytes.Buffer
	if err := jpeg.Encode(&photo, scenetest.Photo(50, 34), &jpeg.Options{Quality: 98}); err != nil {
		return nil, err
	}
	leaf := scenetest.Photo(40, 40)
	for i := range 40 * 40 {
		leaf.Pix[4*i+3] = byte(min(max(500-(i%40-20)*(i%40-20)*4-(i/40-20)*(i/40-20), 0), 255))
	}
	masks := scenetest.Picture(32, 32, func(x, y int) [4]byte { return [4]byte{255, byte(x % 3 * 120), byte(y / 3 % 2 * 255), 255} })
	solid := scenetest.Picture(8, 8, func(_, _ int) [4]byte { return [4]byte{200, 90, 30, 255} })
	broken := scenetest.Texture(1, "")
	broken.Images[""].Data = broken.Images[""].Data[:60]

	bark := scenetest.Material(`{"normalTexture": {"index": 1}, "pbrMetallicRoughness": {"metallicRoughnessTexture": {"index": 2},
		"baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [3, 2], "rotation": 0.3}}}}}`,
		scene.Texture{Images: map[string]*scene.Image{"": {MIME: "image/jpeg", Data: photo.Bytes()}}},
		scenetest.PNG(scenetest.Photo(32, 32)), scenetest.PNG(masks))
	foliage := scenetest.Material(`{"alphaMode": "MASK", "emissiveFactor": [0.2, 0.2, 0.2], "emissiveTexture": {"index": 1},
		"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 2}}}`,
		scenetest.PNG(leaf), scenetest.PNG(solid), broken)
	return gltf.Write(&scene.Scene{Nodes: []scene.Node{
		scenetest.Place("trunk", scenetest.At(0, 0, 0), scenetest.Wearing(bark, withTangents(torus.Mesh(12, 6)))),
		scenetest.Place("leaf", scenetest.At(0, 1, 0), scenetest.Wearing(foliage, scenetest.Quad(0, 0, 900, 700))),
	}})
}
