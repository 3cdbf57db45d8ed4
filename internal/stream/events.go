package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thor-world/thorctl/internal/world"
)

// A client has no queue. It keeps its place in the log and reads on from there
// at its own pace, so a slow one costs nothing but its connection.

const (
	dirty = "world.dirty"
	// eventsPerPage is how many a client that is far behind is given at a time.
	eventsPerPage = 256
	// reconnect asks browsers to try again after a second, and not after three.
	reconnect = "retry: 1000\n\n"
)

// A feed is one client's stream of events.
type feed struct {
	*Server
	w     http.ResponseWriter
	after int // the last event that it has had
	// wants reports whether the client asked for a type of event.
	wants func(kind string) bool
	// numbered says that world.dirty carries the id, as no other event is sent.
	numbered bool
}

// logEvents sends the log's own events, from the first unless told otherwise.
func (s *Server) logEvents(w http.ResponseWriter, r *http.Request, now *world.Moment) error {
	after, err := number(r, "since_seq", 0)
	if err != nil {
		return err
	}
	if after <= 0 {
		after = lastEventID(r, now, 0)
	}
	types := strings.FieldsFunc(r.URL.Query().Get("types"), func(c rune) bool { return c == ',' || c == ' ' })
	f := feed{Server: s, w: w, after: after, wants: func(kind string) bool { return len(types) == 0 || slices.Contains(types, kind) }}
	f.run(r, now, nil)
	return nil
}

// headEvents sends the head, and then only that it has moved.
func (s *Server) headEvents(w http.ResponseWriter, r *http.Request, now *world.Moment) (err error) {
	hello := head{Branch: "main"}
	if now.Head > 0 {
		if hello, err = s.library.head(r.Context(), now); err != nil {
			return err
		}
	}
	f := feed{Server: s, w: w, after: lastEventID(r, now, now.Seq), wants: func(kind string) bool { return kind == dirty }, numbered: true}
	f.run(r, now, frameOf(strconv.Itoa(f.after), "hello", hello))
	return nil
}

// lastEventID returns where a client left off. An id that the log has not
// reached is from another log, so that client has had nothing of this one.
func lastEventID(r *http.Request, now *world.Moment, absent int) int {
	switch id, err := strconv.Atoi(r.Header.Get("Last-Event-ID")); {
	case err != nil:
		return absent
	case id < 0 || id > now.Seq:
		return 0
	default:
		return id
	}
}

// run returns when the client or the server goes, or the log cannot be read.
// The client's next attempt is then told why.
func (f *feed) run(r *http.Request, now *world.Moment, greeting []byte) {
	header := f.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // for nginx
	if r.Method == http.MethodHead {
		return
	}
	heartbeat := time.NewTicker(f.heartbeat)
	defer heartbeat.Stop()
	f.write(append(greeting, reconnect...))
	for f.catchUp(r.Context(), now) == nil && http.NewResponseController(f.w).Flush() == nil {
		select {
		case <-now.Over():
			later := f.follower.Latest()
			if later.Epoch != now.Epoch {
				f.after = 0
			}
			now = later
		case <-heartbeat.C:
			f.write([]byte(": heartbeat\n\n"))
		case <-r.Context().Done():
			return
		}
	}
}

// write leaves an error for the next flush to report.
func (f *feed) write(text []byte) { _, _ = f.w.Write(text) }

// catchUp sends the events up to a moment, and one world.dirty for all its commits.
func (f *feed) catchUp(ctx context.Context, now *world.Moment) error {
	committed := false
	for f.after < now.Seq && ctx.Err() == nil {
		upTo := min(f.after+eventsPerPage, now.Seq)
		frames, err := f.library.frames(ctx, now, f.after, upTo)
		if err != nil {
			return err
		}
		for _, each := range frames {
			if committed = committed || each.kind == world.VersionCommitted; f.wants(each.kind) {
				f.write(each.text)
			}
		}
		f.after = upTo
	}
	if !committed || !f.wants(dirty) {
		return nil
	}
	head, err := f.library.head(ctx, now)
	if err != nil {
		return err
	}
	id := ""
	if f.numbered {
		id = strconv.Itoa(f.after)
	}
	f.write(frameOf(id, dirty, head))
	return nil
}

// frameOf relies on JSON having no line breaks, so that no note can start a field.
func frameOf(id, kind string, data any) (frame []byte) {
	if id != "" {
		frame = fmt.Appendf(frame, "id: %s\n", id)
	}
	text, _ := json.Marshal(data) // made of strings, numbers and JSON that was just read
	return fmt.Appendf(frame, "event: %s\ndata: %s\n\n", kind, text)
}

type frame struct {
	kind string
	text []byte
}

// frames words a page of events, once for all the clients that are at the same place.
func (l *library) frames(ctx context.Context, now *world.Moment, after, upTo int) ([]frame, error) {
	type key struct{ epoch, after, upTo int }
	return cached(ctx, l.replies, key{now.Epoch, after, upTo}, func() (frames []frame, size int, err error) {
		events, err := now.Dir.Events(l.ctx, after, upTo)
		if err != nil {
			return nil, 0, err
		}
		head, err := l.head(l.ctx, now)
		for _, e := range events {
			text := frameOf(strconv.Itoa(e.Seq), e.Type, recordOf(e, head.Branch))
			frames, size = append(frames, frame{e.Type, text}), size+len(text)
		}
		return frames, size, err
	})
}

// A record is an event in the form that agents read.
type record struct {
	Seq     int    `json:"seq"`
	ID      string `json:"id"`
	At      string `json:"at"`
	Type    string `json:"type"`
	Actor   string `json:"actor"`
	Subject struct {
		Kind string `json:"entity_kind"`
		ID   string `json:"entity_id"`
	} `json:"subject"`
	Payload  map[string]any `json:"payload"`
	Artifact *string        `json:"artifact"`
	Refused  bool           `json:"refused"`
}

func recordOf(e world.Event, branch string) record {
	r := record{Seq: e.Seq, ID: fmt.Sprint("evt_", e.Seq), At: e.At, Type: e.Type, Actor: e.Author, Payload: map[string]any{}}
	r.Subject.Kind, r.Subject.ID = "branch", branch
	if e.Version != 0 {
		r.Payload["version"] = e.Version
	}
	_ = json.Unmarshal(e.Payload, &r.Payload) // the log holds objects, and these members join them
	return r
}
