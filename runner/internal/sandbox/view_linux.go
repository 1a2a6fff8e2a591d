package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// viewSize bounds what one Enclosure may write, as a share of the machine's memory. Tests make it smaller.
var viewSize = "25%"

// buildView runs in a sealed keeper. It moves the calling thread into a new mount namespace that holds the mounts,
// and returns a descriptor for their storage. After an error the keeper exits, so nothing is undone here.
func buildView(mounts []Mount) (storage int, err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return 0, fmt.Errorf("make a mount namespace: %w", err)
	}
	// Every layer is opened first, since the mounts cover their paths.
	layers := map[string]string{}
	for _, m := range mounts {
		for _, layer := range m.Layers {
			fd, err := openFolder(layer)
			if err != nil && m.MayBeGone {
				continue
			}
			if err != nil {
				return 0, err
			}
			defer unix.Close(fd)
			layers[layer] = descriptorPath(fd)
		}
	}
	storage, err = mountStorage()
	if err != nil {
		return 0, err
	}
	for i, m := range mounts {
		dir := filepath.Join(descriptorPath(storage), cmp.Or(m.Name, strconv.Itoa(i)))
		err := m.mount(dir, layers)
		if err != nil && (!m.MayBeGone || !isGone(layers[m.Layers[0]])) {
			return 0, fmt.Errorf("make a private %s: %w", cmp.Or(strings.Join(m.Targets, " and "), m.Name), err)
		}
	}
	return storage, nil
}

func openFolder(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// isGone reports whether a folder was removed since it was opened. opened is empty if it was removed before.
func isGone(opened string) bool {
	var folder unix.Stat_t
	return unix.Stat(opened, &folder) != nil || folder.Nlink == 0
}

// descriptorPath names an open folder, whatever covers it and whatever characters its own path has.
func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// mountStorage mounts the memory that holds what is written. It lies at /tmp, where the View's own /tmp covers it.
func mountStorage() (int, error) {
	if err := unix.Mount("retake", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "size="+viewSize); err != nil {
		return 0, fmt.Errorf("mount a tmpfs: %w", err)
	}
	// Without such attributes an overlay mounts, but cannot remove a folder.
	if err := unix.Setxattr("/tmp", "user.retake", []byte("1"), 0); err != nil {
		return 0, fmt.Errorf("a tmpfs has no extended attributes before Linux 6.6: %w", err)
	}
	return openFolder("/tmp")
}

// mount makes the folder, with its storage in dir, and shows it at each target.
func (m Mount) mount(dir string, opened map[string]string) error {
	merged := filepath.Join(dir, mergedPart)
	if err := os.MkdirAll(merged, 0o755); err != nil {
		return err
	}
	if len(m.Layers) > 0 {
		if err := m.mountOverlay(dir, opened); err != nil {
			return err
		}
	}
	for _, target := range m.Targets {
		if err := makeMountPoint(target); err != nil {
			return err
		}
		if err := unix.Mount(merged, target, "", unix.MS_BIND, ""); err != nil {
			return os.NewSyscallError("mount", err)
		}
	}
	return nil
}

func (m Mount) mountOverlay(dir string, opened map[string]string) error {
	upper := filepath.Join(dir, upperPart)
	work := filepath.Join(dir, workPart)
	var lower []string
	if len(m.Hide) > 0 {
		mask := filepath.Join(dir, maskPart)
		if err := writeWhiteouts(mask, m.Hide); err != nil {
			return err
		}
		lower = append(lower, mask)
	}
	for _, layer := range m.Layers {
		lower = append(lower, opened[layer])
	}
	bottom, err := os.Stat(lower[len(lower)-1])
	if err != nil {
		return err
	}
	// The overlay's top folder takes its mode from the upper one.
	err = errors.Join(os.Mkdir(work, 0o700), os.Mkdir(upper, 0o700), os.Chmod(upper, bottom.Mode()|0o700))
	if err != nil {
		return err
	}
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(lower, ":"), upper, work)
	err = unix.Mount("retake", filepath.Join(dir, mergedPart), "overlay", 0, options)
	return os.NewSyscallError("mount an overlay", err)
}

// writeWhiteouts fills a layer with the marks by which an overlay hides paths of the layers below.
func writeWhiteouts(layer string, paths []string) error {
	for _, path := range slices.Sorted(slices.Values(paths)) { // a folder comes before what it holds
		whiteout := filepath.Join(layer, path)
		err := os.MkdirAll(filepath.Dir(whiteout), 0o755)
		if err == nil {
			err = unix.Mknod(whiteout, unix.S_IFCHR, 0)
		}
		hiddenAlready := errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EEXIST)
		if err != nil && !hiddenAlready {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// makeMountPoint makes sure that path is a folder. Only a path in an earlier Mount may be anything else.
func makeMountPoint(path string) error {
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		return nil
	}
	if err == nil {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return os.MkdirAll(path, 0o755)
}

// ReplacesFolder reports whether a folder in Written was made after the layers' folder of that name was removed.
// What that one held is gone, although Written has no entry for it.
func ReplacesFolder(path string) bool {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(path, "user.overlay.opaque", value)
	return err == nil && n == 1 && value[0] == 'y'
}
