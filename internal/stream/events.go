package stream

import (
	"net/http"

	"github.com/thor-world/thorctl/internal/feed"
	"github.com/thor-world/thorctl/internal/world"
)

// events has the routes that go on following a world.
type events struct{ feed.Feed }

// log sends the log's own events, but for those that are the core's.
func (e events) log(w http.ResponseWriter, r *http.Request, now *world.Moment) error {
	after, err := number(r, "since_seq", 0)
	if err == nil {
		e.ServeLog(w, r, now, after)
	}
	return err
}
