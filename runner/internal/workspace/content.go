package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/retake/retake/suite/trace"
)

// The values of trace.FileChange.Mode.
const (
	executableMode = "executable"
	linkMode       = "link"
)

func modeOf(info fs.FileInfo) string {
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		return linkMode
	case info.Mode()&0o100 != 0:
		return executableMode
	}
	return ""
}

// A version is a file as it was before a take, or as it is after. The zero value is a file that does not exist.
type version struct {
	digest, mode string
	content      trace.FileContent
	text         string
}

// compare describes what became of one path, and reports whether that is a change.
func (t *Take) compare(path string) (trace.FileChange, bool) {
	old := t.read(t.before, path)
	new := t.read(t.after, path)
	if old.digest == new.digest && old.mode == new.mode {
		return trace.FileChange{}, false
	}
	fromWorkDir, _ := below(t.workDir, path)
	change := trace.FileChange{
		Path: strings.ToValidUTF8(filepath.ToSlash(fromWorkDir), "\uFFFD"),
		Op:   trace.FileEdited, Before: old.digest, After: new.digest, Mode: new.mode,
	}
	switch {
	case old.digest == "":
		change.Op = trace.FileAdded
	case new.digest == "":
		change.Op = trace.FileDeleted
	}
	switch {
	case old.content == trace.BinaryFile || new.content == trace.BinaryFile:
		change.Content = trace.BinaryFile
	case old.content == trace.LargeFile || new.content == trace.LargeFile:
		change.Content = trace.LargeFile
	default:
		change.Patch = strings.TrimPrefix(udiff.Unified("a", "b", old.text, new.text), "--- a\n+++ b\n")
	}
	return change, true
}

func (t *Take) read(root, path string) version {
	info := statFile(root, path)
	if info == nil {
		return version{}
	}
	v := version{mode: modeOf(info)}
	var data []byte
	var err error
	if v.mode == linkMode {
		var destination string
		destination, err = os.Readlink(filepath.Join(root, path))
		data = []byte(destination)
	} else {
		data, v.digest, err = readStart(filepath.Join(root, path))
	}
	switch {
	case err != nil:
		v.digest = "unreadable"
		v.content = trace.BinaryFile
	case bytes.IndexByte(data, 0) >= 0:
		v.content = trace.BinaryFile
	case len(data) > largestText:
		v.content = trace.LargeFile
	case !utf8.Valid(data):
		// Text in an older encoding must still come out the same, so its other bytes are spelled out.
		v.text = escapeInvalid(data)
	default:
		v.text = t.shownPaths(string(data))
		sum := sha256.Sum256([]byte(v.text))
		v.digest = shortDigest(sum[:])
	}
	if v.digest == "" { // a link to a name that is not UTF-8
		v.digest = v.text
	}
	return v
}

// readStart returns one byte more of a file than a text may have, and the digest of all of it.
func readStart(path string) (start []byte, digest string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	hash := sha256.New()
	start, err = io.ReadAll(io.TeeReader(io.LimitReader(file, largestText+1), hash))
	if err == nil {
		_, err = io.Copy(hash, file)
	}
	return start, shortDigest(hash.Sum(nil)), err
}

func shortDigest(sum []byte) string { return hex.EncodeToString(sum[:12]) }

// escapeInvalid writes each byte that is not UTF-8 like \xe9.
func escapeInvalid(data []byte) string {
	var text strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			text.WriteString(`\x` + hex.EncodeToString(data[:1]))
		} else {
			text.Write(data[:size])
		}
		data = data[size:]
	}
	return text.String()
}
