package catalog

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/format/mjcf"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/procthor/camera"
	"github.com/thor-world/thorctl/internal/render"
)

func (b *builder) buildCameras(ctx context.Context) error {
	before, err := b.tree.Cameras()
	if err != nil && diag.From(err).Code != procthor.CodeNotStaged {
		return err
	}
	byID := map[string]procthor.HouseCamera{}
	for _, c := range before.Houses {
		if c.Reviewed { // even for a house that is not staged now
			byID[c.ID] = c
		}
	}
	chosen := make([]procthor.HouseCamera, len(b.houses))
	err = b.forEach(ctx, "choosing cameras", len(b.houses), func(i int) (err error) {
		h := b.houses[i]
		chosen[i] = byID[h.ID]
		if chosen[i].Reviewed {
			return b.checkCamera(chosen[i], h)
		}
		chosen[i], err = cachedStep(b, stepKey("camera", b.filesAt(h.dependencies)...), func(c procthor.HouseCamera) bool { return c.ID == h.ID },
			func() (procthor.HouseCamera, error) { return b.chooseCamera(ctx, h) })
		return err
	})
	if err != nil {
		return err
	}
	for _, c := range chosen {
		byID[c.ID] = c
	}
	document := procthor.Cameras{Schema: procthor.CamerasSchema, Revision: compiler.Revision}
	for _, id := range slices.SortedFunc(maps.Keys(byID), procthor.CompareIDs) {
		document.Houses = append(document.Houses, byID[id])
	}
	text, err := json.MarshalIndent(document, "", "  ") // since people edit it
	if err != nil {
		return err
	}
	return b.publish(ctx, procthor.CamerasName, text)
}

func (c *Catalog) readPlan(h house) (*camera.Plan, error) {
	text, err := c.read(h.Plan())
	if err != nil {
		return nil, err
	}
	metadata, _ := c.read(h.Metadata()) // a house may have none
	return camera.ReadPlan(c.tree.Path(h.Plan()), text, metadata)
}

func (c *Catalog) chooseCamera(ctx context.Context, h house) (chosen procthor.HouseCamera, err error) {
	plan, err := c.readPlan(h)
	if err != nil {
		return chosen, err
	}
	in, err := procthor.Opener(c.readUnlessTexture).Input(h.XML)
	if err != nil {
		return chosen, err
	}
	in.Groups = []int{0}
	geoms, err := mjcf.Read(ctx, in)
	if err != nil {
		return chosen, err
	}
	chosen, err = camera.Choose(ctx, plan, geoms)
	chosen.ID = h.ID
	chosen.XMLSHA256 = c.files[h.XML].SHA256
	chosen.HouseSHA256 = c.files[h.Plan()].SHA256
	return chosen, err
}

// readUnlessTexture serves rays, which no texture stops. A model that lacks its textures keeps its geometry.
func (c *Catalog) readUnlessTexture(name string) ([]byte, error) {
	if isTexture(c.files[name]) {
		return nil, fs.ErrNotExist
	}
	return c.read(name)
}

// checkCamera checks a camera that a user may have edited.
func (c *Catalog) checkCamera(cam procthor.HouseCamera, h house) error {
	file := c.tree.Path(procthor.CamerasName)
	xml := c.files[h.XML].SHA256
	plan := c.files[h.Plan()].SHA256
	switch current := cam.XMLSHA256 == xml && cam.HouseSHA256 == plan; {
	case !current && cam.Reviewed:
		return diag.New("stale-camera", file, h.ID, "the camera was reviewed for other files").
			WithFix(`set "reviewed" to false or, if it still suits, "xml_sha256" to %q and "house_sha256" to %q`, xml, plan)
	case !current:
		return diag.New("stale-camera", file, h.ID, "there is no camera for the house as it is staged").
			WithFix("run `thorctl stage-procthor cameras --output %s`", c.tree.Tree)
	}
	if err := new(thumbnailRequest(cam.Camera)).Validate(); err != nil {
		problem := diag.From(err)
		return diag.New("bad-camera", file, h.ID, "%s %s", problem.Place, problem.Text).WithFix("correct that value")
	}
	return nil
}

func thumbnailRequest(c procthor.Camera) render.Request {
	return render.Request{Width: 480, Height: 270, Position: &c.Position, Target: &c.Target, FOV: c.FOV}
}
