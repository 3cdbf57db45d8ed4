package stage

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/procthor"
)

// A checksum is what an imported lock records of a file.
type checksum struct {
	procthor.File // whose size is -1 if it is not given
	url, place    string
	unverified    bool // as a lock of our own may say
	used          bool
}

// An importedLock is the checksums of the lock given to --from, which may have any
// shape. A nil one has none.
type importedLock struct {
	file   string
	doc    *jsondoc.Document
	byBase map[string][]*checksum
	count  int
}

var importedLockKind = jsondoc.Kind{Code: "bad-lock", Fix: "give --from the lock that came with the archives"}

func readImportedLock(file string) (*importedLock, error) {
	text, err := procthor.ReadDocument(file)
	if err != nil {
		return nil, err
	}
	return parseImportedLock(file, text)
}

func parseImportedLock(file string, text []byte) (*importedLock, error) {
	doc, err := importedLockKind.Open(file, text)
	if err != nil {
		return nil, err
	}
	var root any
	if err := cmp.Or(doc.RejectNewer("schema", procthor.LockSchema), doc.Decode(&root)); err != nil {
		return nil, err
	}
	l := &importedLock{file: file, doc: doc, byBase: map[string][]*checksum{}}
	if err := l.collect(root, "", ""); err != nil || l.count > 0 {
		return l, err
	}
	return nil, diag.New("bad-lock", file, "", "holds no record with a path and a SHA-256").WithFix("leave out --from to record the hashes as they are")
}

var digestPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i)(?:sha-?256[:=-])?([0-9a-f]{64})$`) })

// maxPlaceLength keeps a long key from being copied for everything below it.
const maxPlaceLength = 200

// collect finds records at any depth. One with no path of its own goes by the key above it.
func (l *importedLock) collect(value any, key, place string) error {
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			if err := l.collect(item, "", fmt.Sprintf("%.*s[%d]", maxPlaceLength, place, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		if err := l.addRecord(v, key, place); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if err := l.collect(v[name], name, strings.TrimPrefix(fmt.Sprintf("%.*s.%s", maxPlaceLength, place, name), ".")); err != nil {
				return err
			}
		}
	case string:
		if path.Ext(key) != "" && digestPattern().MatchString(v) {
			return l.addRecord(map[string]any{"sha256": v}, key, place)
		}
	}
	return nil
}

var separators = strings.NewReplacer("_", "", "-", "")

func (l *importedLock) addRecord(object map[string]any, key, place string) error {
	fields := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		plain := separators.Replace(strings.ToLower(name))
		switch v := object[name].(type) {
		case string:
			fields[plain] = v
		case float64:
			fields[plain] = strconv.FormatFloat(v, 'f', -1, 64)
		case map[string]any: // as in {"digest": {"sha256": "…"}}
			if nested, ok := v["sha256"].(string); ok && slices.Contains([]string{"digest", "hashes", "checksums"}, plain) {
				fields["sha256"] = nested
			}
		}
	}
	name := cmp.Or(fields["path"], fields["file"], fields["filename"], fields["member"], fields["name"], fields["archive"])
	if name == "" && path.Ext(key) != "" {
		name = key
	}
	digest := digestPattern().FindStringSubmatch(cmp.Or(fields["sha256"], fields["sha256sum"], fields["digest"], fields["hash"], fields["checksum"]))
	if name == "" || digest == nil && fields["sha256"] == "" {
		return nil
	}
	size, err := strconv.ParseInt(cmp.Or(fields["size"], fields["sizebytes"], fields["bytes"], fields["length"], "-1"), 10, 64)
	if digest == nil || err != nil {
		return l.doc.ErrorAt(place, "the record of %q has a malformed size or SHA-256", name).WithFix("correct it, or remove that record")
	}
	name = strings.TrimPrefix(path.Clean("/"+strings.ReplaceAll(name, `\`, "/")), "/")
	c := &checksum{File: procthor.File{Path: name, Size: size, SHA256: strings.ToLower(digest[1])}, url: fields["url"], place: place, unverified: object["verified"] == false}
	l.byBase[path.Base(name)] = append(l.byBase[path.Base(name)], c)
	l.count++
	return nil
}

// verify checks a file against every checksum whose path ends in shortest, and
// returns one of them, or nil if there is none.
func (l *importedLock) verify(f procthor.File, shortest string, mismatch diag.Message) (matched *checksum, err error) {
	if l == nil {
		return nil, nil
	}
	for _, c := range l.byBase[path.Base(f.Path)] {
		switch {
		case !strings.HasSuffix("/"+c.Path, "/"+shortest):
			continue
		case c.Size >= 0 && c.Size != f.Size:
			mismatch.Text = fmt.Sprintf("has %d bytes, but %s says %d", f.Size, l.file, c.Size)
		case c.SHA256 != f.SHA256:
			mismatch.Text = fmt.Sprintf("has the SHA-256 %s, but %s says %s", f.SHA256, l.file, c.SHA256)
		default:
			c.used = true
			matched = cmp.Or(matched, c)
			continue
		}
		mismatch.Text += " at " + cmp.Or(c.place, "its top")
		return nil, mismatch.WithFix("fetch the archive again, in the version that lock pins")
	}
	return matched, nil
}

// usedCount counts the checksums that a file was verified against.
func (l *importedLock) usedCount() (count int) {
	for _, checksums := range l.byBase {
		for _, c := range checksums {
			if c.used {
				count++
			}
		}
	}
	return count
}
