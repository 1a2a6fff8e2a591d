package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read loads the trace file at path.
func Read(path string) (*Trace, error) {
	data, err := ReadText(path, maxTrace)
	if err != nil {
		return nil, err
	}
	return decode(path, data, maxTrace)
}

// Write redacts t and replaces the file at path with it, atomically.
func Write(path string, t *Trace, r *Redactor) error {
	data, err := Encode(t, r)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return ReplaceFile(path, data)
}

// ReplaceFile gives path the content data, creating its folder if need be.
// Whatever happens, the file holds either its old content or the new one. It
// keeps the file's permissions and writes through a symbolic link.
func ReplaceFile(path string, data []byte) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write %s: %w", path, cause(err))
		}
	}()
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o644) // a pipe or /dev/stdout cannot be replaced
	}
	target, err := linkTarget(path)
	if err != nil {
		return err
	}
	folder, _ := filepath.Split(target)
	if err := os.MkdirAll(cmp.Or(folder, "."), 0o755); err != nil {
		return err
	}
	// The name ends in .tmp so that no glob of traces picks up what a kill leaves.
	// A new file gets its permissions from the umask, which os.CreateTemp ignores.
	temp, err := os.OpenFile(folder+".retake-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if statErr == nil {
		err = temp.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = temp.Write(data)
	}
	err = errors.Join(err, temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// linkTarget follows symbolic links to the file's own name, which need not
// exist yet. The name is not cleaned: ".." after a linked folder is not lexical.
func linkTarget(path string) (string, error) {
	for range 40 {
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link
		}
		if !filepath.IsAbs(link) {
			folder, _ := filepath.Split(path)
			link = folder + link
		}
		path = link
	}
	return "", errors.New("too many levels of symbolic links")
}

// cause drops the operation and the path that os puts before an error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// ReadText returns a file's text as TextReader does, and refuses a file of
// more than limit bytes.
func ReadText(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, cause(err))
	}
	defer f.Close()
	var text bytes.Buffer
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > limit {
			return nil, tooLarge(path, limit)
		}
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	const readSize = 32 << 10 // TextReader alone asks for 4 KB at a time
	decoded := TextReader(bufio.NewReaderSize(f, readSize))
	if _, err := text.ReadFrom(io.LimitReader(decoded, limit+1)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, cause(err))
	}
	if int64(text.Len()) > limit {
		return nil, tooLarge(path, limit)
	}
	return text.Bytes(), nil
}

func tooLarge(path string, limit int64) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", path, limit>>20)
}

// TextReader reads text as UTF-8 without a byte order mark. A mark says that
// the text was saved as UTF-16, or as UTF-8; text without one is left as it is.
func TextReader(r io.Reader) io.Reader {
	return transform.NewReader(r, toUTF8())
}

func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
