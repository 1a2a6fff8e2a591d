package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A copier copies a folder into another, over what that holds. Sockets, pipes and devices are left out.
type copier struct {
	from, to string
	// skip holds the paths that are left out, and link those to which the copy only links.
	skip, link pathSet
}

func copyTree(from, to string) error { return copier{from: from, to: to}.run() }

// flatten copies a tree's layers into one folder.
func flatten(t tree, to string, link []string) error {
	for _, layer := range slices.Backward(t.layers) {
		if err := (copier{from: layer, to: to, skip: setOf(t.hide), link: setOf(link)}).run(); err != nil {
			return err
		}
	}
	return nil
}

func (c copier) run() error {
	return filepath.WalkDir(c.from+string(filepath.Separator), func(source string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			return nil // the agent could not read it either
		}
		if err != nil {
			return err
		}
		path, _ := below(c.from, source)
		whole := !c.skip[path] && !c.link[path]
		if whole {
			return c.copy(path)
		}
		if !c.skip[path] {
			err = replaceWithLink(source, filepath.Join(c.to, path))
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// copy copies one file or link, or makes one folder.
func (c copier) copy(path string) error {
	source := filepath.Join(c.from, path)
	target := filepath.Join(c.to, path)
	info, err := os.Lstat(source)
	if path == "." {
		info, err = os.Stat(source)
	}
	if err != nil {
		return err
	}
	if !info.IsDir() || !isFolder(target) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return errors.Join(os.MkdirAll(target, 0o700), os.Chmod(target, info.Mode().Perm()|0o700))
	case fs.ModeSymlink:
		return c.copyLink(source, target)
	case 0:
		if err := copyFile(source, target); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// copyLink makes a link within the folder lead into the copy, and any other lead where it did.
func (c copier) copyLink(source, target string) error {
	destination, err := os.Readlink(source)
	if err != nil {
		return err
	}
	absolute := destination
	if !filepath.IsAbs(destination) {
		absolute = filepath.Join(filepath.Dir(source), destination)
	}
	switch {
	case !isBelow(c.from, absolute):
		destination = absolute
	case filepath.IsAbs(destination):
		destination, _ = below(filepath.Dir(source), absolute)
	}
	return os.Symlink(destination, target)
}

func replaceWithLink(destination, link string) error {
	return errors.Join(os.RemoveAll(link), os.Symlink(destination, link))
}

// copyFile keeps the file's mode and time, by which build tools tell what is up to date.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	err = errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
	return errors.Join(err, os.Chtimes(to, time.Time{}, info.ModTime()))
}
