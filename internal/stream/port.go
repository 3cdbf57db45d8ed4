package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// Port is an open socket, and the gate in front of it.
type Port struct {
	listener net.Listener
	tls      *tls.Config // nil for plain HTTP
	gate     *gate
	grace    time.Duration // for replies under way when the server stops
}

func openPort(ctx context.Context, config Config) (p *Port, err error) {
	p = &Port{grace: time.Second}
	if p.tls, err = loadCertificate(config.TLSCert, config.TLSKey); err != nil {
		return nil, err
	}
	if p.listener, err = listen(ctx, config.Host, config.Port); err != nil {
		return nil, err
	}
	p.gate = newGate(config, p.address(), p.certifiedNames())
	return p, nil
}

// OpenPort listens as [Listen] does, for another server, which has tokens of its own.
func OpenPort(ctx context.Context, config Config) (*Port, error) {
	p, err := openPort(ctx, config)
	if err == nil {
		p.gate.token = ""
	}
	return p, err
}

// Guard gives a handler the requests that pass the Host and Origin checks,
// until ctx ends, and then returns nil.
func (p *Port) Guard(ctx context.Context, handler http.Handler) error {
	return p.serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := p.gate.checkSite(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
}

func (p *Port) serve(ctx context.Context, handler http.Handler) error {
	var closing sync.WaitGroup
	defer closing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	server := &http.Server{
		Handler: handler, TLSConfig: p.tls,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // which would list every handshake that a browser drops
	}
	closing.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.grace)
		defer cancel()
		_, _ = server.Shutdown(grace), server.Close()
	})
	var err error
	if p.tls != nil {
		err = server.ServeTLS(p.listener, "", "")
	} else {
		err = server.Serve(p.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
