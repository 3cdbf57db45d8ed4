package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/provenance"
)

// A commit is all that one write transaction added. Commits count from 1, with
// no gaps. Only some hold a version, so their numbers are not the versions'.
type commit struct {
	Format  int                 `json:"format"`
	Number  int                 `json:"number"`
	Parent  provenance.Digest   `json:"parent,omitzero"`
	Version *versionRecord      `json:"version,omitempty"`
	Build   *buildRecord        `json:"build,omitempty"`
	Dropped []provenance.Digest `json:"dropped,omitempty"` // outputs that gc may remove
	Events  []eventRecord       `json:"events,omitempty"`  // a version's has its author, note and time
	Records []coreRecord        `json:"records,omitempty"`

	// Set by decodeCommit.
	hash provenance.Digest
	file []byte
}

type versionRecord struct {
	Number       int                `json:"number"`
	Base         *int               `json:"base"`
	Recipe       provenance.Digests `json:"recipe"`
	RecipeSHA256 string             `json:"recipe_sha256"`

	// The recipe is a patch of the previous head's, or an object, or both.
	Patch    json.RawMessage `json:"patch,omitempty"`
	Snapshot bool            `json:"snapshot,omitempty"`

	// The source files are listed, unless they are those of an earlier version.
	Inputs   []Input `json:"inputs,omitempty"`
	InputsOf int     `json:"inputs_of,omitempty"`
}

type buildRecord struct {
	Version int `json:"version"`
	Build
	Packs packChange `json:"packs,omitzero"`
}

type eventRecord struct {
	At      string          `json:"at"`
	Type    string          `json:"type"`
	Author  string          `json:"author"`
	Version int             `json:"version,omitempty"`
	Payload json.RawMessage `json:"payload"`
}

type coreRecord struct {
	Kind  string          `json:"kind"`
	Name  string          `json:"name"`
	State string          `json:"state"`
	Body  json.RawMessage `json:"body"`
}

func (c *commit) isEmpty() bool {
	return c.Version == nil && c.Build == nil && len(c.Dropped)+len(c.Events)+len(c.Records) == 0
}

// follows reports whether c comes next after parent, which is nil for the first.
func (c *commit) follows(parent *commit) bool {
	if parent == nil {
		return c.Number == 1
	}
	return c.Number == parent.Number+1 && c.Parent == parent.hash
}

// A commit's file is one line, which holds its own hash too: nothing else
// vouches for the last one.
const commitLayout = `{"blake3":"%s","commit":%s}`

var errBadHash = errors.New("its bytes do not match its hash")

// seal returns the commit as it is stored after parent. It is decoded again, so
// that the log indexes exactly what a later reader of the file finds.
func (c commit) seal(parent *commit) (*commit, error) {
	c.Format, c.Number = format, 1
	if parent != nil {
		c.Number, c.Parent = parent.Number+1, parent.hash
	}
	body, err := jsondoc.Marshal(c)
	if err != nil {
		return nil, err
	}
	return decodeCommit(fmt.Appendf(nil, commitLayout+"\n", provenance.Sum(body), body))
}

// decodeCommit takes either line end, since git may change that.
func decodeCommit(file []byte) (*commit, error) {
	line := bytes.TrimRight(file, "\r\n")
	_, body, _ := bytes.Cut(line, []byte(`"commit":`))
	body = bytes.TrimSuffix(body, []byte("}"))
	c := &commit{hash: provenance.Sum(body)}
	c.file = fmt.Appendf(nil, commitLayout+"\n", c.hash, body)
	if !bytes.Equal(line, c.file[:len(c.file)-1]) {
		return nil, errBadHash
	}
	err := json.Unmarshal(body, c)
	if c.Format > format {
		return nil, newerFormat(c.Format)
	}
	return c, err
}

func commitPath(dir string, number int) string {
	return filepath.Join(dir, HistoryFolder, fmt.Sprintf("%08d.json", number))
}

func hasCommit(dir string, number int) bool {
	_, err := os.Lstat(commitPath(dir, number))
	return err == nil
}

// lastCommitOnDisk lists the folder, since a gap must not pass for the end.
func (d *Dir) lastCommitOnDisk() (last int) {
	for _, name := range listNames(filepath.Join(d.path, HistoryFolder)) {
		digits, isJSON := strings.CutSuffix(name, ".json")
		if number, err := strconv.Atoi(digits); err == nil && isJSON && len(digits) == 8 {
			last = max(last, number)
		}
	}
	return last
}

// listNames is empty for a folder that cannot be read. A file that is needed will say why.
func listNames(folder string) []string {
	file, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	names, _ := file.Readdirnames(0)
	return names
}

// hasFileOf reports whether a commit's file is as it was written, which spares decoding it.
func (d *Dir) hasFileOf(c *commit) bool {
	file, err := os.ReadFile(commitPath(d.path, c.Number))
	return err == nil && bytes.Equal(file, c.file)
}

func (d *Dir) readCommit(number int) (*commit, error) {
	file, err := os.ReadFile(commitPath(d.path, number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, d.damagedCommit(number, "is missing")
	} else if err != nil {
		return nil, diag.New("cannot-read", commitPath(d.path, number), "", "cannot read: %v", errors.Unwrap(err)).WithFix("make it readable")
	}
	c, err := decodeCommit(file)
	if _, worded := errors.AsType[diag.Message](err); worded {
		return nil, diag.WithLocation(commitPath(d.path, number), "", err)
	} else if err != nil && len(commitsIn(file)) > 1 {
		return nil, d.divergedError(commitPath(d.path, number))
	} else if err != nil {
		return nil, d.damagedCommit(number, "is damaged: %v", err)
	}
	return c, nil
}

// readCommits returns the commits after parent, or for nil from the first, up to the number last.
func (d *Dir) readCommits(parent *commit, last int) (commits []*commit, err error) {
	for number := numberOf(parent) + 1; number <= last; number++ {
		c, err := d.readCommit(number)
		if err != nil {
			return nil, err
		}
		if !c.follows(parent) {
			return nil, d.damagedCommit(number, "does not follow the commit before it")
		}
		commits = append(commits, c)
		parent = c
	}
	return commits, nil
}

func numberOf(c *commit) int {
	if c == nil {
		return 0
	}
	return c.Number
}

func (d *Dir) damagedCommit(number int, format string, args ...any) error {
	return diag.New("damaged-history", commitPath(d.path, number), "", format, args...).WithFix("%s", d.RepairHint())
}

// gitAttributes stops git from changing line ends, and with them hashes. The
// first has patterns, since the directory may hold the user's files too.
var gitAttributes = []struct{ folder, text string }{
	{"", "# thorctl checks these files by their hashes.\n/manifest.json* -text\n/*@*.json -text\n/renders/* -text\n"},
	{ObjectsFolder, "* -text\n"},
}

// stageCommit starts to write a commit's file. It never replaces one.
func (d *Dir) stageCommit(c *commit) *atomicfile.Batch {
	files := &atomicfile.Batch{Durable: true, KeepExisting: true}
	if c.Number == 1 {
		for _, attributes := range gitAttributes {
			files.Add(filepath.Join(d.path, attributes.folder, ".gitattributes"), []byte(attributes.text))
		}
	}
	files.Add(commitPath(d.path, c.Number), c.file)
	return files
}
