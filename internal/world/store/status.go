package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/internal/base/diag"
)

// A status says how the log and the history stand to each other.
//
// The log is ahead for a moment at each commit, and after a kill in that moment.
// It is behind if it was deleted or restored, or the history was copied without it.
type status struct {
	onDisk    int       // the number of the history's last commit
	indexed   int       // and of the log's
	last      *commit   // that one, or nil
	unindexed []*commit // what the log lacks; for format 1, what it is to become
	orphans   []int     // versions that have named copies, and that neither knows
}

// readStatus is for readers, who hold no lock. Orphans are an error.
func (d *Dir) readStatus(ctx context.Context) (s *status, err error) {
	// Files are listed before the log is read, since writers add them after it.
	onDisk, copies := d.lastCommitOnDisk(), d.recipeCopies()
	if hasLog(d.path) {
		err = inTx(ctx, d.readers, true, func(tx *sql.Tx) error {
			s, err = d.status(ctx, tx, onDisk, copies)
			return err
		})
	} else { // and reading it would create it
		s, err = d.status(ctx, nil, onDisk, copies)
	}
	if err != nil {
		return nil, err
	}
	return s, d.orphansError(s.orphans)
}

// status compares the log, which may be nil, with the files that were listed.
func (d *Dir) status(ctx context.Context, log *sql.Tx, onDisk int, copies []int) (s *status, err error) {
	s = &status{onDisk: onDisk}
	logFormat, head := 0, 0
	if log != nil {
		logFormat, err = d.checkFormat(ctx, log)
	}
	switch {
	case err != nil:
	case logFormat == 1 && onDisk > 0:
		err = errors.New("it is older than the history beside it")
	case logFormat == 1:
		s.unindexed, err = migrateFormat1(ctx, log)
	case logFormat == 0:
		s.unindexed, err = d.readCommits(nil, onDisk)
	default:
		head, err = d.compareEnds(ctx, log, s)
	}
	if err != nil {
		return nil, err
	}
	for _, c := range s.unindexed {
		if c.Version != nil {
			head = max(head, c.Version.Number)
		}
	}
	s.orphans = d.orphans(ctx, copies, head)
	return s, nil
}

var errOtherHistory = errors.New("it is the index of another history")

// compareEnds fills in a status from a log of today's format, and returns its head.
// The hash of the last commit that both have stands for all before it.
func (d *Dir) compareEnds(ctx context.Context, log *sql.Tx, s *status) (head int, err error) {
	err = log.QueryRowContext(ctx, `SELECT (SELECT max(number) FROM commits), (SELECT max(version) FROM versions)`).Scan(&s.indexed, &head)
	if err != nil {
		return 0, err
	}
	s.last, err = indexedCommit(ctx, log, s.indexed)
	if err != nil {
		return 0, err
	}
	if s.onDisk == s.indexed && d.hasFileOf(s.last) {
		return head, nil
	}
	// A file that is damaged stops nobody, as long as the log has a copy of it.
	shared, damage := d.readCommit(min(s.indexed, s.onDisk))
	if damage != nil && diag.From(damage).Code == codeDiverged {
		return 0, damage
	}
	if damage == nil {
		copied := s.last
		if shared.Number != s.indexed {
			copied, err = indexedCommit(ctx, log, min(s.indexed, s.onDisk))
		}
		if err == nil && copied.hash != shared.hash {
			err = errOtherHistory
		}
	}
	if err == nil {
		s.unindexed, err = d.readCommits(s.last, s.onDisk)
	}
	return head, err
}

// checkFormat returns the log's format, or 0 if it is empty.
func (d *Dir) checkFormat(ctx context.Context, log *sql.Tx) (logFormat int, err error) {
	var application, tables int
	var pageSize int64
	err = log.QueryRowContext(ctx, `SELECT application_id, user_version, page_size, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version, pragma_page_size`).Scan(&application, &logFormat, &pageSize, &tables)
	if err != nil {
		return 0, err
	}
	path := filepath.Join(d.path, LogName)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, err
	case tables == 0:
		return 0, nil
	case info.Size()%pageSize != 0: // SQLite would read zeros for the rest of the page
		return 0, errors.New("it has been cut short")
	case application != applicationID:
		return 0, diag.New("bad-log", path, "", "this database is not a world's log").WithFix("name another directory with --dir")
	case logFormat > format:
		return 0, diag.WithLocation(path, "", newerFormat(logFormat))
	}
	return logFormat, nil
}

func newerFormat(found int) error {
	return diag.New("newer-format", "", "", "the world has format %d, and this thorctl knows only formats up to %d", found, format).
		WithFix("upgrade thorctl")
}
