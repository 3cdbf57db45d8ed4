package stream

import (
	"net/http"

	"github.com/thor-world/thorctl/internal/feed"
	"github.com/thor-world/thorctl/internal/world"
)

func (s *Server) feed() feed.Feed {
	return feed.Feed{Reader: s.library.Reader, Follower: s.follower, Heartbeat: s.heartbeat}
}

// logEvents sends the log's own events, but for those that are the core's.
func (s *Server) logEvents(w http.ResponseWriter, r *http.Request, now *world.Moment) error {
	after, err := number(r, "since_seq", 0)
	if err == nil {
		s.feed().ServeLog(w, r, now, after)
	}
	return err
}

func (s *Server) headEvents(w http.ResponseWriter, r *http.Request, now *world.Moment) error {
	return s.feed().ServeHead(w, r, now)
}
