// Package embedded is thorctl's own core: the core's HTTP API, served from a
// world directory. docs/core.md describes it.
package embedded

import (
	"context"
	"net/http"
	"time"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/world"
)

// Config says what to serve.
type Config struct {
	Dir     string // which need not hold a world yet
	Version string // of thorctl
	// EyesOnly serves nothing but pictures, objects and deltas, for use beside
	// another core. Each picture then says that the core's edits do not change it.
	EyesOnly bool
	// CaptureLimit is the time that one picture may take; 0 is a minute.
	CaptureLimit time.Duration

	Options compiler.Options
	// Warn, unless nil, is told of each request that fails through no fault of its own.
	Warn func(diag.Message)
}

// Server is the handler of the API. Give it to core.InProcess, or serve it: a
// request from a socket needs a token from the directory's keyring.
type Server struct {
	follower *world.Follower
}

// Open creates nothing. The server works until ctx ends or Close is called.
func Open(ctx context.Context, config Config) (*Server, error) {
	follower, err := world.Follow(ctx, config.Dir)
	return &Server{follower}, err
}

// Close ends the requests under way, and lets go of the log.
func (s *Server) Close() { s.follower.Close() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }
