package mjcf

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/format/obj"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// readShape shares the OBJ files that it has parsed with other models, if the context has a [memo.Cache].
func readShape(ctx context.Context, in scene.Input, smoothing soup.Smoothing) (obj.Shape, error) {
	type key struct {
		name      string // which an error has
		content   memo.Fingerprint
		smoothing soup.Smoothing
	}
	keyOf := func() key { return key{in.Name, memo.FingerprintOf(in.Data), smoothing} }
	return memo.Shared(ctx, keyOf, func() (obj.Shape, int, error) {
		shape, err := obj.ReadShape(ctx, in, smoothing)
		words := len(shape.Points)
		if shape.Faces != nil {
			words += len(shape.Faces.Indices)
			for _, a := range shape.Faces.Attributes {
				words += len(a.Values)
			}
		}
		return shape, 4 * words, err
	})
}
