package compiler

import (
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

func TestAnImageKeepsItsExtrasBesideItsHash(t *testing.T) {
	for given, want := range map[string]string{
		``:                                 `{"sha256":"SUM"}`,
		`{"artist":"<Ada>"}`:               `{"artist":"<Ada>","sha256":"SUM"}`,
		`{"held":true,"sha256":"its own"}`: `{"sha256":"SUM"}`,
		`[1,2]`:                            `{"sha256":"SUM","source_extras":[1,2]}`,
	} {
		texture := scenetest.Texture(1, "")
		texture.Images[""].Extras = []byte(given)
		cloth := scenetest.Material(`{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}`, texture)
		w := projectOf(t, place("rug", at(0, 0, 0), wearing(cloth, hillSurface.Mesh(2, 2)))).build(Options{})
		same(t, "extras", string(w.file.Images[0].Extras), strings.Replace(want, "SUM", imageSHA256(texture.Images[""].Data), 1))
	}
}
