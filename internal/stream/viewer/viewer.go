// Package viewer serves the page that shows a live world in a browser.
package viewer

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var embedded embed.FS

// Bundled reports whether three.js is in this binary. If it is not, the page
// loads the same version from a CDN.
func Bundled() bool {
	_, err := fs.Stat(embedded, "static/three.js")
	return err == nil
}

// Handler serves the page at / and its files under /viewer/.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, embedded, "static/page.html")
	})
}
