package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/core"
	"github.com/thor-world/thorctl/internal/core/keyring"
	"github.com/thor-world/thorctl/internal/world"
)

const (
	largestBody = 64 << 10
	longestName = 128 // of an actor, an agent or a key, in characters
)

// object is a JSON object.
type object = map[string]any

// A call is one request, about the world as it stood when that came.
type call struct {
	*Server
	ctx   context.Context
	w     http.ResponseWriter
	r     *http.Request
	body  []byte
	now   *world.Moment
	actor world.Actor
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, route route) {
	c := &call{Server: s, ctx: r.Context(), w: w, r: r}
	w.Header().Set("Cache-Control", "no-store")
	reply, err := c.attempt(route)
	status := http.StatusOK
	if err != nil {
		refusal := c.refusalOf(err)
		if route.writes() && c.now != nil && c.now.Head > 0 {
			c.logRefusal(refusal)
		}
		status, reply = refusal.Status, object{"error": refusal}
	}
	if reply != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false) // a model reads it
		_ = encoder.Encode(reply)    // a client that has gone needs no answer
	}
}

func (c *call) attempt(route route) (any, error) {
	var forbidden error
	if route.needs != 0 {
		caller, err := c.identify(route.needs)
		if err != nil {
			return nil, err
		}
		forbidden = caller.Allow(route.needs)
	}
	now, err := c.feed.Follower.Look(c.ctx)
	if err != nil {
		return nil, err
	}
	c.now = now
	c.body, err = io.ReadAll(io.LimitReader(c.r.Body, largestBody+1))
	switch {
	case forbidden != nil:
		return nil, forbidden
	case err != nil:
		return nil, invalid("the request was cut short")
	case len(c.body) > largestBody:
		return nil, overflow("a request may have at most %d KiB", largestBody>>10)
	case now.Head == 0 && !route.worldless:
		return nil, c.noWorld()
	}
	if route.writes() {
		// A repeat must not be judged afresh: the object that it removed is gone by now.
		if first, ok := c.firstReply(c.records()); ok {
			return c.withPlacement(first), nil
		}
	}
	return route.answer(c)
}

// identify sets the actor, whose kind is the class of token that serves for the route.
func (c *call) identify(needs core.Rights) (core.Caller, error) {
	caller, known := core.CallerOf(c.ctx)
	via := "mcp"
	if !known {
		via = "http"
		caller, known = keyring.Of(c.config.Dir).Lookup(keyring.Bearer(c.r))
	}
	if !known {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
		return caller, refusal(http.StatusUnauthorized, "unauthorized", "this core needs a token from `thorctl token add NAME`, run where it is served")
	}
	c.actor = world.Actor{Kind: "panel", ID: clip(cmp.Or(caller.Actor, "unknown"), longestName), Via: via}
	if caller.Agent != "" {
		c.actor.Agent = new(clip(caller.Agent, longestName))
	}
	if class := cmp.Or(caller.Can&needs, caller.Can); class&core.Edit != 0 {
		c.actor.Kind = "character"
	} else if class&core.Confirm != 0 {
		c.actor.Kind = "owner"
	}
	return caller, nil
}

func (c *call) records() *world.Records { return c.now.Dir.Records(c.ctx) }

// decode reads the body, and refuses any member that it does not know.
func decode[T any](c *call) (request T, err error) {
	err = strictly(c.body, &request, "")
	return request, err
}

// recode reads a part of a request that came as a loose object.
func recode(loose, into any, place string) error {
	text, _ := json.Marshal(loose) // it came from JSON
	return strictly(text, into, place+": ")
}

func strictly(text []byte, into any, place string) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s%s cannot be a JSON %s", place, cmp.Or(wrong.Field, "the value"), clip(wrong.Value, 40))
	} else if err != nil {
		return invalid("%s%s", place, clip(strings.TrimPrefix(err.Error(), "json: "), 200))
	} else if decoder.More() {
		return invalid("%sthere is text after the JSON", place)
	}
	return nil
}

// number returns a query parameter, or 0 if there is none.
func (c *call) number(name string) (int, error) {
	text := cmp.Or(c.r.URL.Query().Get(name), "0")
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, invalid("%s must be a whole number, not %s", name, quote(text))
	}
	return n, nil
}

// clip returns valid text of at most so many characters.
func clip(text string, most int) string {
	letters := []rune(text)
	if len(letters) > most {
		letters = append(letters[:most-1], '…')
	}
	return string(letters)
}

// quote puts something that a caller said into a message.
func quote(text string) string { return "'" + clip(text, 100) + "'" }

// serial returns the id of the nth record of some kind.
func serial(prefix string, n int) string { return fmt.Sprintf("%s_%04d", prefix, n) }

// head returns the first few of a list, and never nil.
func head[T any](list []T, most int) []T { return append([]T{}, list[:min(len(list), most)]...) }

// A page is a part of a list.
type page struct {
	Total  int  `json:"total"`
	Offset int  `json:"offset"`
	Next   *int `json:"next_offset"`
}

const usualPage, longestPage = 25, 200

func pageOf[T any](list []T, asked core.Page) ([]T, page, error) {
	if asked.Offset < 0 || asked.Limit < 0 || asked.Limit > longestPage {
		return nil, page{}, invalid("offset must not be negative, and limit must be from 1 to %d", longestPage)
	}
	p := page{Total: len(list), Offset: asked.Offset}
	items := head(list[min(asked.Offset, len(list)):], cmp.Or(asked.Limit, usualPage))
	if p.Offset+len(items) < p.Total {
		p.Next = new(p.Offset + len(items))
	}
	return items, p, nil
}
