package stream

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

const tokenParameter = "token"

// ValidToken reports whether a token is hard to guess, and fits a URL and a cookie.
func ValidToken(token string) bool {
	return len(token) >= 16 && len(token) <= 512 && tokenLetters.MatchString(token)
}

var tokenLetters = regexp.MustCompile(`^[A-Za-z0-9._~-]*$`)

// A gate decides who may read. The Host check stops a page whose own name has
// been pointed at this machine, the Origin check stops a page that asks under
// our name, and the token stops everyone else on the network.
type gate struct {
	loopback bool
	names    []string // by which the server may be reached, beside localhost and addresses
	proxies  []string // those of them that the user gave, whose pages may ask under another
	token    string   // "" if none is needed
	cookie   string
}

func newGate(config Config, bound netip.AddrPort, certified []string) *gate {
	// Browsers send a cookie to every port of a host, so its name tells servers apart.
	g := &gate{loopback: bound.Addr().IsLoopback(), token: config.Token, cookie: fmt.Sprint("thorctl-token-", bound.Port())}
	names := append([]string{config.Host}, certified...)
	if !g.loopback {
		if hostname, err := os.Hostname(); err == nil {
			short, _, _ := strings.Cut(hostname, ".")
			names = append(names, hostname, short, short+".local")
		}
		if g.token == "" {
			g.token = rand.Text()
		}
	}
	for _, name := range config.AllowHosts {
		g.proxies = append(g.proxies, hostOf(name))
	}
	for _, name := range names {
		g.names = append(g.names, hostOf(name))
	}
	g.names = append(g.names, g.proxies...)
	return g
}

// hostOf drops the port, which a tunnel is free to change.
func hostOf(hostAndPort string) string {
	if _, err := netip.ParseAddr(hostAndPort); err != nil {
		hostAndPort = (&url.URL{Host: hostAndPort}).Hostname()
	}
	return strings.TrimSuffix(strings.ToLower(hostAndPort), ".")
}

// checkSite refuses a request that a page of another site has made.
func (g *gate) checkSite(r *http.Request) error {
	if host := hostOf(r.Host); !g.isOurs(host) {
		return diag.New("bad-host", "", "", "this server does not go by the name %.100q", host).
			WithFix("use the URL that it printed, or start it with --allow-host and that name")
	}
	if !g.sameOrigin(r) {
		return diag.New("bad-origin", "", "", "pages of other sites may not read this world").WithFix("use the URL that the server printed")
	}
	return nil
}

// admit returns an error for a request that may not go on, and reports whether
// it has answered one itself.
func (g *gate) admit(w http.ResponseWriter, r *http.Request) (answered bool, err error) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return false, diag.New("bad-method", "", "", "this server only reads").WithFix("use GET, and change the world with `thorctl edit`")
	}
	if g.token == "" {
		return false, nil
	}
	return g.checkToken(w, r)
}

func (g *gate) isOurs(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil && (address.IsLoopback() || !g.loopback) {
		return true // an address cannot be pointed elsewhere
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host != "" && slices.Contains(g.names, host)
}

func (g *gate) sameOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := url.Parse(header)
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || slices.Contains(g.proxies, hostOf(origin.Host)))
}

func (g *gate) checkToken(w http.ResponseWriter, r *http.Request) (answered bool, err error) {
	if query := r.URL.Query(); g.matches(query.Get(tokenParameter)) {
		http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: g.token, Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode})
		if r.URL.Path != "/" {
			return false, nil
		}
		// The token leaves the address bar. The reference is relative, for a proxy's sake.
		query.Del(tokenParameter)
		w.Header().Set("Location", (&url.URL{Path: "./", RawQuery: query.Encode()}).String())
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusSeeOther)
		return true, nil
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && g.matches(token) {
		return false, nil
	}
	if slices.ContainsFunc(r.CookiesNamed(g.cookie), func(c *http.Cookie) bool { return g.matches(c.Value) }) {
		return false, nil
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	return false, diag.New("bad-token", "", "", "this server needs its token").
		WithFix("open the URL that `thorctl stream` printed when it last started, or send the token as Authorization: Bearer")
}

func (g *gate) matches(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}
