package stream

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/server/httpguard"
	"github.com/thor-world/thorctl/internal/server/page"
)

// ValidToken reports whether a token is hard to guess, and fits a URL and a cookie.
func ValidToken(token string) bool {
	return len(token) >= 16 && len(token) <= 512 && unreserved.MatchString(token)
}

// unreserved has no count, which would take every command a millisecond to compile.
var unreserved = regexp.MustCompile(`^[A-Za-z0-9._~-]+$`)

// An authenticator allows only reads, and only with the server's token if it has one.
type authenticator struct {
	token   string // "" if none is needed
	cookie  string
	proxied bool // whether the server has other names
}

// newAuthenticator generates a token if none is given and other sites or machines
// can reach the server, by themselves or through a proxy.
func newAuthenticator(bound netip.AddrPort, config Config) authenticator {
	// Browsers send a cookie to every port of a host, so its name tells servers apart.
	a := authenticator{token: config.Token, cookie: fmt.Sprint("thorctl-token-", bound.Port()), proxied: len(config.AllowHosts) > 0}
	if a.token == "" && (a.proxied || len(config.AllowOrigins) > 0 || !bound.Addr().IsLoopback()) {
		a.token = rand.Text()
	}
	return a
}

// authorize returns an error for a request that is not allowed, and reports whether it has
// sent a redirect itself.
func (a authenticator) authorize(w http.ResponseWriter, r *http.Request) (handled bool, err error) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return false, diag.New("bad-method", "", "", "this server is read-only").WithFix("use GET, and change the world with `thorctl edit`")
	}
	if a.token == "" && httpguard.IsForwarded(r) {
		return false, diag.New("bad-host", "", "", "this server has no token, so it does not answer through a proxy").
			WithFix("start it with --allow-host and the proxy's name")
	}
	if a.token == "" {
		return false, nil
	}
	if query := r.URL.Query(); a.matches(query.Get(httpguard.TokenParameter)) {
		http.SetCookie(w, a.cookieFor(r))
		if r.URL.Path != "/" {
			return false, nil
		}
		// Redirect to take the token out of the address bar. A relative URL also works behind a proxy.
		query.Del(httpguard.TokenParameter)
		location := cmp.Or(httpguard.ForwardedRoot(r), "./")
		if len(query) > 0 {
			location += "?" + query.Encode()
		}
		w.Header().Set("Location", location)
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusSeeOther)
		return true, nil
	}
	if a.matches(httpguard.BearerToken(r)) || slices.ContainsFunc(r.CookiesNamed(a.cookie), func(c *http.Cookie) bool { return a.matches(c.Value) }) {
		return false, nil
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	if page.IsNavigation(r) {
		return false, diag.New("bad-token", "", "", "this link lacks the server's token, or has an old one").
			WithFix("open the whole address that `thorctl stream` printed when it last started, with its `?token=` part. " +
				"The address bar leaves the token out, so a link that was copied from there does not have it")
	}
	return false, diag.New("bad-token", "", "", "this server needs its token").
		WithFix("open the URL that `thorctl stream` printed when it last started, or send the token as Authorization: Bearer")
}

// cookieFor returns a cookie that goes neither over plain HTTP nor to the other things
// that a proxy offers. A proxy need not say where it has put the server. The cookie then
// has no path, and the client takes the folder of the URL as it sees it.
func (a authenticator) cookieFor(r *http.Request) *http.Cookie {
	path := httpguard.ForwardedRoot(r)
	if path == "" && r.URL.Path != "/" && !a.proxied && !httpguard.IsForwarded(r) {
		path = "/"
	}
	return &http.Cookie{Name: a.cookie, Value: a.token, Path: path, HttpOnly: true, Secure: httpguard.ClientUsesTLS(r), SameSite: http.SameSiteLaxMode}
}

func (a authenticator) matches(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(a.token)) == 1
}
