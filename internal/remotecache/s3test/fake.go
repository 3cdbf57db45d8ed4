package s3test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Fake keeps objects in memory, and checks no signature.
type Fake struct {
	*httptest.Server

	mu       sync.Mutex
	objects  map[string][]byte
	requests map[string]int
	fault    Fault
}

// A Fault sees each request for an object first, and reports whether it has answered.
type Fault func(w http.ResponseWriter, r *http.Request) bool

// NewFake starts a server, with the Start or StartTLS of httptest.Server.
func NewFake(t testing.TB, start func(*httptest.Server)) *Fake {
	f := &Fake{objects: map[string][]byte{}, requests: map[string]int{}}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(f.serve))
	start(f.Server)
	t.Cleanup(func() {
		f.CloseClientConnections()
		f.Close()
	})
	return f
}

// Misbehave sets the fault, or with nil ends it.
func (f *Fake) Misbehave(fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

// Rewrite replaces every object, and returns how many there are.
func (f *Fake) Rewrite(change func([]byte) []byte) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, data := range f.objects {
		f.objects[name] = change(bytes.Clone(data))
	}
	return len(f.objects)
}

// Requests counts the requests for objects by method, since it was last called.
func (f *Fake) Requests() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	counts := f.requests
	f.requests = map[string]int{}
	return counts
}

func (f *Fake) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("location") {
		_, _ = io.WriteString(w, "<LocationConstraint/>")
		return
	}
	body, err := io.ReadAll(r.Body)
	f.mu.Lock()
	f.requests[r.Method]++
	fault := f.fault
	data, found := f.objects[r.URL.Path]
	f.mu.Unlock()
	switch {
	case err != nil || fault != nil && fault(w, r):
	case r.Method == http.MethodPut:
		f.mu.Lock()
		defer f.mu.Unlock()
		f.objects[r.URL.Path] = body
	case found:
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(data))
	default:
		Refuse(http.StatusNotFound, "NoSuchKey")(w, r)
	}
}

// Stall never answers.
func Stall(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return true
}

// Refuse answers with one of S3's errors.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s.</Message></Error>", code)
		return true
	}
}
