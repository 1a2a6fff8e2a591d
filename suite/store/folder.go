package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A team may share a folder, so the umask alone decides who may write there.
const (
	folderMode = 0o777
	fileMode   = 0o666
)

// A folder is a backend that keeps each key as a file below this path.
type folder string

func openFolder(dir string, create bool) (folder, error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && create:
		err = os.MkdirAll(dir, folderMode)
	case err == nil && !info.IsDir():
		err = fmt.Errorf("%s is not a folder", dir)
	}
	return folder(dir), err
}

func (f folder) path(key string) string {
	return filepath.Join(string(f), filepath.FromSlash(key))
}

func (f folder) list(_ context.Context, prefix string) ([]*object, error) {
	entries, err := os.ReadDir(f.path(prefix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []*object
	for _, entry := range entries {
		key := prefix + entry.Name()
		info, err := os.Stat(f.path(key))
		switch {
		case errors.Is(err, fs.ErrNotExist): // another process has just removed it
		case err != nil:
			return nil, err
		case !info.IsDir():
			found = append(found, &object{key: key, size: info.Size(), modified: info.ModTime()})
		}
	}
	return found, nil
}

func (f folder) get(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.Open(f.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errAbsent
	}
	return file, err
}

// put renames a temporary file into place. Unlike trace.ReplaceFile, it does not
// follow a symbolic link, which anyone who shares the folder could have put there.
func (f folder) put(_ context.Context, key string, data []byte) error {
	path := f.path(key)
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	temp, err := os.OpenFile(path+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

func (f folder) remove(_ context.Context, key string) error {
	err := os.Remove(f.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
