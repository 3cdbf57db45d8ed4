package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/provenance"
)

// What a browser may do with a reply. A name can come to mean other bytes, as
// when a directory is made again, and a digest cannot.
const (
	revalidate = "private, no-cache"
	forEver    = "private, max-age=31536000, immutable"
)

var contentTypes = map[string]string{".glb": "model/gltf-binary", ".jpg": "image/jpeg"}

// A body is the bytes of a reply.
type body struct {
	name    string // whose extension gives the type; "" for JSON
	digest  provenance.Digest
	content *io.SectionReader
}

func bodyOf(name string, digest provenance.Digest, data []byte) body {
	return body{name, digest, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}
}

// send answers with a body or ranges of it, or says that the client's copy is good.
// A range always counts in the plain bytes, as a manifest's do.
func (s *Server) send(w http.ResponseWriter, r *http.Request, b body, caching string) error {
	header, tag := w.Header(), b.digest.String()
	var content io.ReadSeeker = b.content
	coding, encoded := codingFor(r, b.content.Size()), false
	switch {
	case coding == "":
	case b.content.Size() <= largestKept:
		packed, err := s.library.compressed(r.Context(), b, coding)
		if err != nil {
			return err
		}
		if encoded = packed != nil; encoded {
			content = bytes.NewReader(packed)
			header.Set("Content-Length", strconv.Itoa(len(packed)))
		}
	case s.library.encoders.TryTake(): // or else it goes plain, and waits for nobody
		defer s.library.encoders.Free()
		writer := &compressing{ResponseWriter: w, coding: coding}
		defer writer.close()
		w, encoded = writer, true
	}
	if encoded {
		tag += "-" + coding
		header.Set("Content-Encoding", coding)
	}
	header.Set("Content-Type", cmp.Or(contentTypes[path.Ext(b.name)], "application/json"))
	header.Set("ETag", `"`+tag+`"`)
	header.Set("Cache-Control", caching)
	header.Set("Vary", "Accept-Encoding")
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (s *Server) sendJSON(w http.ResponseWriter, r *http.Request, value any) error {
	text, err := jsonLine(value)
	if err != nil {
		return err
	}
	return s.sendText(w, r, text)
}

func (s *Server) sendText(w http.ResponseWriter, r *http.Request, text []byte) error {
	return s.send(w, r, bodyOf("", provenance.Sum(text), text), revalidate)
}

func jsonLine(value any) ([]byte, error) {
	text, err := provenance.Canonical(value)
	return append(text, '\n'), err
}

// statusOf has the errors that are the client's to mend or to wait out.
var statusOf = map[string]int{
	"bad-request": http.StatusBadRequest,
	"bad-token":   http.StatusUnauthorized,
	"bad-host":    http.StatusForbidden,
	"bad-origin":  http.StatusForbidden,
	"not-found":   http.StatusNotFound,
	"no-version":  http.StatusNotFound,
	"unknown-id":  http.StatusNotFound,
	"bad-method":  http.StatusMethodNotAllowed,
	"other-world": http.StatusConflict,
	"no-world":    http.StatusServiceUnavailable,
	"not-staged":  http.StatusServiceUnavailable,
	"stopping":    http.StatusServiceUnavailable,
}

// refuse answers with an error. The file that it names is for the server's owner alone.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	problem := diag.From(err)
	if context.Cause(r.Context()) != nil { // or else the client has gone, and reads nothing
		problem = diag.New("stopping", "", "", "the server is stopping").WithFix("try again once it is back")
	}
	status, expected := statusOf[problem.Code]
	if !expected {
		s.config.Warn(problem)
	}
	problem.File = ""
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(cmp.Or(status, http.StatusInternalServerError))
	_ = json.NewEncoder(w).Encode(map[string]any{"error": problem}) // a client that has gone needs no answer
}

func notFound(format string, args ...any) diag.Message {
	return diag.New("not-found", "", "", format, args...)
}

func badRequest(format string, args ...any) diag.Message {
	return diag.New("bad-request", "", "", format, args...)
}

// number returns a query parameter's value, or absent if the request has none.
func number(r *http.Request, name string, absent int) (int, error) {
	query := r.URL.Query()
	if !query.Has(name) {
		return absent, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil {
		return 0, badRequest("%s is %.40q", name, query.Get(name)).WithFix("give a whole number")
	}
	return n, nil
}
