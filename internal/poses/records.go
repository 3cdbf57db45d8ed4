package poses

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/source"
)

const suffix = ".poses.json"

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// recordFiles returns the file at path, or all those under it if it is a folder.
func recordFiles(path string) (files []string, err error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(file, suffix) {
			files = append(files, file)
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = diag.New("bad-poses", path, "", "holds no *%s file", suffix).WithFix("give a file of poses, or a folder that has some")
	}
	return files, err
}

// Read returns a file's records: one, an array of them, or several in a row.
func Read(ctx context.Context, file string) (records []Record, err error) {
	data, err := source.ReadFile(ctx, file)
	if err != nil {
		return nil, err
	}
	data = soup.TrimBOM(data)
	bad := func(place, text string) error {
		return diag.New("bad-poses", file, place, "%s", text).
			WithFix(`each record needs "bodies", with the name, parentId, xpos and xquat of each, the world first`)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		err = decoder.Decode(&records)
	}
	for err == nil {
		var next Record
		if err = decoder.Decode(&next); err == nil {
			records = append(records, next)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, bad("", "is not JSON of recorded poses: "+strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(records) == 0 {
		return nil, bad("", "holds no record")
	}
	for i, r := range records {
		if len(r.Bodies) == 0 {
			return nil, bad(fmt.Sprint("record ", i+1), "lists no bodies")
		}
		for id, body := range r.Bodies {
			if body.XQuat == [4]float64{} {
				return nil, bad(fmt.Sprintf("record %d, body %d", i+1, id), "has no xquat")
			}
		}
	}
	return records, nil
}
