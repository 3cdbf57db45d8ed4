package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/thor-world/thorctl/internal/core"
	"github.com/thor-world/thorctl/internal/geom"
)

// A seat is what is remembered of a client. Nothing locks it, so a capture holds up no other call.
type seat struct {
	camera   atomic.Pointer[core.Camera] // nil for the opening view
	lastLook atomic.Pointer[core.Look]
}

// A seatKey tells clients over HTTP apart. Those of the newer protocol have no session.
type seatKey struct {
	token, client string // their names
	session       *sdk.ServerSession
}

func (a *agent) seat() *seat {
	found, known := a.seats.LoadOrStore(a.key, new(seat))
	if !known && a.key.session != nil {
		go func() {
			_ = a.key.session.Wait() // however it ends
			a.seats.Delete(a.key)
		}()
	}
	return found.(*seat)
}

func cameraTools() []tool {
	return []tool{{
		name: "camera_set", title: "Move your camera",
		description: "Places the camera that look uses. It is yours alone, and changes nothing in the world. Whatever you leave out stays as it is. " +
			"Y is up, and lengths are in metres. From outside a room, the ceiling and the near walls are cut away.",
		arguments: []field{
			optional("position", point(), "Where the camera stands, as [x, y, z]. It must stay within range of the opening viewpoint."),
			optional("target", point(), "The point that it looks at, which must not be its position."),
			optional("fov", number(20, 120), "The vertical field of view, in degrees."),
		},
		run: taking((*agent).setCamera),
	}, {
		name: "camera_reset", title: "Reset your camera",
		description: "Puts your camera back at the opening view. Returns that view, and how far from it camera_set may go.",
		run:         taking((*agent).resetCamera),
	}}
}

// nearestTarget is in metres.
const nearestTarget = 1e-3

func (a *agent) setCamera(ctx context.Context, in struct {
	Position, Target *[3]float64
	FOV              float64
}) (object, error) {
	opening, err := a.openingView(ctx)
	if err != nil {
		return nil, err
	}
	now := cmp.Or(a.seat().camera.Load(), &opening)
	camera := core.Camera{Position: *cmp.Or(in.Position, &now.Position), Target: *cmp.Or(in.Target, &now.Target), FOV: cmp.Or(in.FOV, now.FOV), Cutaway: true}
	if far := distance(camera.Position, opening.Position); far > a.CameraRange {
		return nil, fmt.Errorf("position must be within %g m of the opening viewpoint %.2f, and is %.2f m from it", a.CameraRange, opening.Position, far)
	}
	if distance(camera.Position, camera.Target) < nearestTarget {
		return nil, errors.New("target must be at least 1 mm from position")
	}
	a.seat().camera.Store(&camera)
	return object{"camera": camera, "range": a.CameraRange}, nil
}

func (a *agent) resetCamera(ctx context.Context, _ struct{}) (object, error) {
	a.seat().camera.Store(nil)
	opening, err := a.openingView(ctx)
	return object{"camera": opening, "range": a.CameraRange}, err
}

func (a *agent) openingView(ctx context.Context) (core.Camera, error) {
	eyes, err := a.eyes(ctx)
	if err != nil {
		return core.Camera{}, err
	}
	return eyes.Viewpoint(ctx)
}

func distance(a, b [3]float64) float64 {
	return geom.FromArray(a).Sub(geom.FromArray(b)).Len()
}
