// Package sniff decodes text files, and recognises files that are not what the user
// meant to give: a Git LFS pointer, a web page, an archive, or an unsupported format.
package sniff

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/thor-world/thorctl/internal/base/diag"
)

// firstTag matches markup up to the name of its first tag.
const firstTag = `(?is)^(<\?xml.*?\?>\s*)?(<!--.*?-->\s*)*<`

var (
	webPage     = regexp.MustCompile(firstTag + `(!doctype\s+html|html[\s>]|head>)`)
	serverError = regexp.MustCompile(firstTag + `Error>\s*<Code>|^40[134]:? (Unauthorized|Forbidden|Not Found)\s*$`)
	annexLink   = regexp.MustCompile(`^(/annex|(\.\./)*\.git/annex)/objects/`)
)

// CheckPlaceholder returns an error if data is a pointer file or a web page saved in place of the
// real file. It matches no valid file of any format, so it can be called first.
func CheckPlaceholder(name string, data []byte) error {
	switch start := Start(data); {
	case bytes.HasPrefix(start, []byte("version https://git-lfs.github.com/spec/")):
		return diag.New("lfs-pointer", name, "", "this is a Git LFS pointer, not the file itself").WithFix("run `git lfs pull`")
	case !bytes.ContainsAny(start[:min(len(start), 1)], "/.<4"): // as all of the patterns start
	case annexLink.Match(start):
		return diag.New("annex-pointer", name, "", "this is a git-annex pointer, not the file itself").WithFix("run `git annex get`")
	case webPage.Match(start):
		return diag.New("html-page", name, "", "this is a web page, not the file itself").
			WithFix("download the file through the page's raw or download link")
	case serverError.Match(start):
		return diag.New("html-page", name, "", "this is a server's error message, not the file itself").
			WithFix("check the address and your access to it, and download the file again")
	}
	return nil
}

// CheckUsable returns the errors of [CheckPlaceholder] and [CheckBOM], and one for an empty
// file or an archive. Raw binary data may start like any of those, so call it only
// on text, or on a file that its reader has rejected.
func CheckUsable(name string, data []byte) error {
	if len(Start(data)) == 0 {
		return diag.New("empty-file", name, "", "the file is empty").WithFix("export or download it again")
	}
	return cmp.Or(checkUnpacked(name, data), CheckPlaceholder(name, data), CheckBOM(name, data))
}

// HasCRLFDamage reports whether binary data was copied as text, so that each LF became CRLF.
// Extra is how much longer it is than its header says.
func HasCRLFDamage(data []byte, extra int64) bool {
	if extra == 0 {
		return false
	}
	crlf := []byte("\r\n")
	pairs := bytes.Count(data, crlf)
	return extra <= int64(pairs) && pairs == bytes.Count(data, crlf[1:]) && bytes.Contains(data[:int64(len(data))-extra], crlf)
}
