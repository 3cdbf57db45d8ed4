package store

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed" // for the schema
	"fmt"

	"github.com/thor-world/thorctl/provenance"
)

//go:embed schema.sql
var schema string

// An indexer adds the rows that follow from commits, until the first error.
type indexer struct {
	ctx context.Context
	tx  *sql.Tx
	err error

	prepared map[string]*sql.Stmt // which the transaction closes

	newObjects []provenance.Digest // that no row named before, or that were dropped
}

// exec reports whether any row changed.
func (x *indexer) exec(query string, args ...any) bool {
	if x.prepared == nil {
		x.prepared = map[string]*sql.Stmt{}
	}
	if x.err == nil && x.prepared[query] == nil { // parsing one takes longer than inserting a row
		x.prepared[query], x.err = x.tx.PrepareContext(x.ctx, query)
	}
	var result sql.Result
	if x.err == nil {
		result, x.err = x.prepared[query].ExecContext(x.ctx, args...)
	}
	if x.err != nil {
		return false
	}
	changed, _ := result.RowsAffected() // which SQLite always knows
	return changed > 0
}

// reset replaces whatever the database holds with empty tables.
func (x *indexer) reset() {
	tables, err := readColumn[string](x.ctx, x.tx, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	x.err = cmp.Or(x.err, err)
	for _, table := range tables {
		x.exec(fmt.Sprintf("DROP TABLE %q", table))
	}
	x.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;\n%s", applicationID, format, schema))
}

// add indexes the next commits. The first of a history starts afresh.
func (x *indexer) add(commits ...*commit) error {
	for _, c := range commits {
		if c.Number == 1 {
			x.reset()
		}
		x.exec(`INSERT INTO commits VALUES (?, ?)`, c.Number, c.file)
		if c.Version != nil {
			x.addVersion(c.Number, c.Version)
		}
		if b := c.Build; b != nil {
			x.exec(`INSERT INTO builds (version, revision, world, manifest, paged) VALUES (?, ?, ?, ?, ?)`,
				b.Version, b.Revision, x.addObject(b.World), x.addObject(b.Manifest), x.addObject(b.Paged))
			x.changePacks(b.Packs)
		}
		for _, digest := range c.Dropped {
			x.exec(`UPDATE objects SET dropped = 1 WHERE blake3 = ? AND blake3 NOT IN (SELECT object FROM inputs)`, digest.String())
		}
		for _, e := range c.Events {
			x.exec(`INSERT INTO events (at, type, author, version, payload) VALUES (?, ?, ?, nullif(?, 0), ?)`,
				e.At, e.Type, e.Author, e.Version, string(e.Payload))
		}
		for _, r := range c.Records {
			x.putRecord(r)
		}
	}
	return x.err
}

func (x *indexer) addVersion(commitNumber int, v *versionRecord) {
	if v.Snapshot {
		x.addObject(v.Recipe)
	}
	// A recipe file may fill in an old number, and then has no parent.
	x.exec(`INSERT INTO versions SELECT ?1, ?2, head.version, ?3, ?4, ?5, ?6, ?7 > 0,
			iif(?8, ?1, head.snapshot), iif(?8, 0, head.patch_bytes + ?7), ?9
		FROM (SELECT max(version) AS last FROM versions) LEFT JOIN versions head ON head.version = last AND last < ?1`,
		v.Number, commitNumber, v.Base, v.Recipe.BLAKE3.String(), v.Recipe.SHA256, v.RecipeSHA256,
		len(v.Patch), v.Snapshot, cmp.Or(v.InputsOf, v.Number))
	positions := map[string]int{}
	objects := map[provenance.Digests]any{}
	for _, in := range v.Inputs {
		if objects[in.Digests] == nil {
			objects[in.Digests] = x.addObject(in.Digests)
		}
		x.exec(`INSERT INTO inputs VALUES (?, ?, ?, ?, ?)`, v.Number, in.Source, positions[in.Source], in.Name, objects[in.Digests])
		positions[in.Source]++
	}
}

// addObject returns the name by which other rows refer to an object, or NULL for none.
func (x *indexer) addObject(d provenance.Digests) any {
	if d == (provenance.Digests{}) {
		return nil
	}
	if x.exec(`INSERT INTO objects (blake3, sha256) VALUES (?, ?) ON CONFLICT DO UPDATE SET dropped = 0 WHERE dropped`, d.BLAKE3.String(), d.SHA256) {
		x.newObjects = append(x.newObjects, d.BLAKE3)
	}
	return d.BLAKE3.String()
}

// putRecord keeps the place of a record that it replaces, and reports whether it differs from that.
func (x *indexer) putRecord(r coreRecord) bool {
	return x.exec(`INSERT INTO records VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET state = ?3, body = ?4 WHERE (state, body) != (?3, ?4)`,
		r.Kind, r.Name, r.State, string(r.Body))
}

// indexInMemory returns the log that a whole history would give.
func indexInMemory(ctx context.Context, history []*commit) (*sql.DB, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection would be a database of its own
	if err := addToIndex(ctx, db, history); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

func addToIndex(ctx context.Context, db *sql.DB, commits []*commit) error {
	return inTx(ctx, db, false, func(tx *sql.Tx) error { return (&indexer{ctx: ctx, tx: tx}).add(commits...) })
}

// indexedCommit returns the log's copy of a commit.
func indexedCommit(ctx context.Context, log querier, number int) (*commit, error) {
	var file []byte
	err := log.QueryRowContext(ctx, `SELECT file FROM commits WHERE number = ?`, number).Scan(&file)
	if err != nil {
		return nil, fmt.Errorf("its copy of commit %d: %w", number, err)
	}
	c, err := decodeCommit(file)
	if err != nil {
		return nil, fmt.Errorf("its copy of commit %d: %w", number, err)
	}
	return c, nil
}
