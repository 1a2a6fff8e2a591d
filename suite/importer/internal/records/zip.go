package records

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

// IsZip reports whether a source is a zip archive.
func IsZip(in *bufio.Reader) bool {
	magic, _ := in.Peek(4)
	return string(magic) == "PK\x03\x04"
}

// A Zip is an archive of JSON files.
type Zip struct {
	// Files holds the archive's files by name. Of two with one name, it has the later.
	Files map[string]*zip.File

	temp *TempFile
	// budget is how many more bytes may be unpacked.
	budget int64
}

// OpenZip copies an archive to a temporary file, since its index comes last and the source may be a pipe.
func OpenZip(in io.Reader) (*Zip, error) {
	temp, err := NewTempFile()
	if err != nil {
		return nil, fmt.Errorf("cannot keep the archive in a temporary file: %w", err)
	}
	size, err := io.Copy(temp, in)
	if err != nil {
		temp.Discard()
		return nil, fmt.Errorf("cannot copy the archive to a temporary file: %w", err)
	}
	archive, err := zip.NewReader(temp, size)
	if err != nil {
		temp.Discard()
		return nil, fmt.Errorf("the zip archive is damaged or cut short: %w", err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	z := &Zip{Files: map[string]*zip.File{}, temp: temp, budget: freeInflated + maxInflation*size}
	for _, file := range archive.File {
		z.Files[file.Name] = file
	}
	return z, nil
}

// JSON returns the value in one of Files, which may have at most limit bytes.
func (z *Zip) JSON(name string, limit int) (string, error) {
	file := z.Files[name]
	if file.UncompressedSize64 > uint64(limit) {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	// The zip reader fails on a file that is longer than its stated size.
	z.budget -= int64(file.UncompressedSize64)
	if z.budget < 0 {
		return "", errInflated
	}
	in, err := file.Open()
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer in.Close()
	data, err := io.ReadAll(in)
	if err == nil {
		data, err = Checked(data, 1)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(data), nil
}

// Close removes the temporary file.
func (z *Zip) Close() { z.temp.Discard() }

// A TempFile holds what is not redacted yet. Where the system allows it, the
// file has no name, so that not even a kill leaves it behind.
type TempFile struct{ *os.File }

// NewTempFile returns an empty file in the temporary folder.
func NewTempFile() (*TempFile, error) {
	file, err := os.CreateTemp("", "retake-import-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return &TempFile{file}, nil
}

// Discard closes the file and removes it.
func (f *TempFile) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
