package mcp

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/thor-world/thorctl/internal/core"
)

const (
	callerKey = "caller"
	// firstStateless is the first version of the protocol that has no sessions.
	firstStateless = "2026-07-28"
	// idleSession outlasts a night, through which a subscriber may only listen.
	idleSession = 24 * time.Hour
)

// Handler serves the bearers of the tokens that lookup knows, which it asks at
// every request. It leaves the Host and Origin checks to whoever has the port.
func (s *Server) Handler(lookup func(token string) (core.Caller, bool)) http.Handler {
	// One handler will not do. The stateful one talks a new client down to an old
	// version, and the stateless one lets an old client subscribe and sends it nothing.
	server := func(*http.Request) *sdk.Server { return s.protocol }
	stateful := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, SessionTimeout: idleSession})
	stateless := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, Stateless: true, PropagateRequestCancellation: true})

	verify := func(_ context.Context, token string, r *http.Request) (*auth.TokenInfo, error) {
		caller, ok := lookup(token)
		if !ok {
			s.Log.Warn("refused an unknown token", "from", r.RemoteAddr)
			return nil, fmt.Errorf("%w: `thorctl token add NAME` makes one, on the server's machine", auth.ErrInvalidToken)
		}
		return &auth.TokenInfo{UserID: caller.Agent, Extra: map[string]any{callerKey: caller}}, nil
	}
	return auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Protocol-Version") >= firstStateless {
				stateless.ServeHTTP(w, r)
			} else {
				stateful.ServeHTTP(w, r)
			}
		}))
}
