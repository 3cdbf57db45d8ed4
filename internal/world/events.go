package world

import (
	"context"
	"encoding/json"

	"github.com/thor-world/thorctl/internal/delta"
)

// VersionCommitted is the type of the event that each new version has.
const VersionCommitted = "version.committed"

// Event is one thing that the log says happened.
type Event struct {
	Seq     int
	At      string
	Type    string
	Author  string
	Version int // 0 for none
	Payload json.RawMessage
}

// Events returns the events with after < Seq <= upTo, oldest first.
func (d *Dir) Events(ctx context.Context, after, upTo int) ([]Event, error) {
	if !d.exists() {
		return nil, d.noWorld()
	}
	events, err := readRows(ctx, d.log, func(e *Event) []any {
		return []any{&e.Seq, &e.At, &e.Type, &e.Author, &e.Version, (*[]byte)(&e.Payload)}
	},
		`SELECT seq, at, type, author, coalesce(version, 0), `+publicPayload+` FROM events WHERE seq > ? AND seq <= ? ORDER BY seq`, after, upTo)
	return events, d.logFailure(err)
}

// position returns the last event's number and the head, or zeros if there is no world.
func (d *Dir) position(ctx context.Context) (seq, head int, err error) {
	if d.exists() {
		err = d.log.QueryRowContext(ctx, `SELECT (SELECT max(seq) FROM events), version FROM head`).Scan(&seq, &head)
	}
	return seq, head, d.logFailure(err)
}

// creditFor returns who committed a version, and why.
func (d *Dir) creditFor(ctx context.Context, version int) (credit delta.Credit, err error) {
	err = d.log.QueryRowContext(ctx, `SELECT author, coalesce(payload ->> 'note', '') FROM events
		WHERE type = ? AND version = ? ORDER BY seq DESC LIMIT 1`, VersionCommitted, version).Scan(&credit.Author, &credit.Note)
	return credit, d.logFailure(err)
}
