package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/runner/internal/sandbox"
)

// A planner lists the mounts that keep a take's writes out of the machine's shared folders.
type planner struct {
	// temp holds the skeletons.
	temp string
	// mountPoints are the machine's own. An overlay cannot be laid over a folder that has one inside.
	mountPoints []string
	mounts      []sandbox.Mount
}

// machineMounts gives a take its own HOME and temporary folders, which start as they are, and its own /run and
// /dev/shm, which start without files: those hold the sockets and locks of servers outside. home may be empty.
func machineMounts(env []string, home, temp string) ([]sandbox.Mount, error) {
	p := &planner{temp: temp, mountPoints: mountPoints()}
	var covered []string
	for _, folder := range []string{"/tmp", "/var/tmp", getenv(env, "TMPDIR")} {
		dir, err := filepath.EvalSymlinks(folder)
		if err != nil || !filepath.IsAbs(dir) || dir == "/" {
			continue
		}
		inCovered := slices.ContainsFunc(covered, func(outer string) bool { return isBelow(outer, dir) })
		if inCovered || (home != "" && isBelow(home, dir)) {
			continue
		}
		covered = append(covered, dir)
		if err := p.cover(dir); err != nil {
			return nil, err
		}
	}
	if err := p.coverRun(env); err != nil {
		return nil, err
	}
	if isFolder("/dev/shm") {
		p.mounts = append(p.mounts, sandbox.Mount{Targets: []string{"/dev/shm"}})
	}
	if home == "" {
		return p.mounts, nil
	}
	// HOME comes last, since it may lie in one of the others.
	others := len(p.mounts)
	err := p.cover(home)
	for i, m := range p.mounts[others:] {
		p.mounts[others+i].Targets = append(m.Targets, inHome(home, m.Targets[0]))
	}
	return p.mounts, err
}

// inHome returns where a path below the real HOME lies below HomePath.
func inHome(home, path string) string {
	rest, _ := below(home, path)
	return filepath.Join(HomePath, rest)
}

func mountPoints() (points []string) {
	table, _ := os.ReadFile("/proc/self/mountinfo") // without it, a mount fails and says so
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			points = append(points, unescape.Replace(fields[4]))
		}
	}
	return points
}

// cover makes dir private. If something is mounted inside it, each of its folders is covered by itself.
func (p *planner) cover(dir string) error {
	isInside := func(point string) bool { return point != dir && isBelow(dir, point) }
	if !slices.ContainsFunc(p.mountPoints, isInside) {
		p.mounts = append(p.mounts, sandbox.Mount{Layers: []string{dir}, Targets: []string{dir}, MayBeGone: true})
		return nil
	}
	skeleton, entries, err := p.skeleton(dir)
	if err != nil {
		return err
	}
	const largestCopy = 1 << 20
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Lstat(path)
		switch {
		case err != nil: // gone, or another user's FUSE mount
		case info.IsDir() && canList(path):
			if err := p.cover(path); err != nil {
				return err
			}
		case info.Mode().IsRegular() && info.Size() <= largestCopy:
			copied := filepath.Join(skeleton, entry.Name())
			if err := copyFile(path, copied); err != nil { // it may be another user's, or the disk is full
				_ = os.Remove(copied)
			}
		}
	}
	return nil
}

func canList(dir string) bool {
	folder, err := os.Open(dir)
	return err == nil && folder.Close() == nil
}

// skeleton mounts, in place of dir, a folder that has its links and its folders, empty.
func (p *planner) skeleton(dir string) (string, []fs.DirEntry, error) {
	skeleton := filepath.Join(p.temp, strconv.Itoa(len(p.mounts)))
	if err := os.MkdirAll(skeleton, 0o755); err != nil {
		return "", nil, err
	}
	p.mounts = append(p.mounts, sandbox.Mount{Layers: []string{skeleton}, Targets: []string{dir}})
	entries, _ := os.ReadDir(dir) // the agent could not list it either
	for _, entry := range entries {
		var err error
		copied := filepath.Join(skeleton, entry.Name())
		if entry.IsDir() {
			err = os.Mkdir(copied, 0o755)
		} else if destination, notLink := os.Readlink(filepath.Join(dir, entry.Name())); notLink == nil {
			err = os.Symlink(destination, copied)
		}
		if err != nil {
			return "", nil, err
		}
	}
	return skeleton, entries, nil
}

// coverRun leaves of /run only what programs expect to find: its folders, and what PATH and resolv.conf lead to.
func (p *planner) coverRun(env []string) error {
	if !isFolder("/run") {
		return nil
	}
	skeleton, _, err := p.skeleton("/run")
	if err != nil {
		return err
	}
	// Each of these is a convenience: if one cannot be made, the take starts without it.
	if path, inside := below("/run", getenv(env, "XDG_RUNTIME_DIR")); inside {
		_ = os.MkdirAll(filepath.Join(skeleton, path), 0o700)
	}
	resolver, _ := filepath.EvalSymlinks("/etc/resolv.conf")
	if path, inside := below("/run", resolver); inside {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(skeleton, path)), 0o755)
		_ = os.WriteFile(filepath.Join(skeleton, path), []byte(sandbox.Resolver), 0o644)
	}
	for _, folder := range filepath.SplitList(getenv(env, "PATH")) { // version managers such as fnm link from here
		path, inside := below("/run", folder)
		destination, err := filepath.EvalSymlinks(folder)
		link := filepath.Join(skeleton, path)
		if inside && err == nil && !isBelow("/run", destination) && !exists(link) {
			_ = os.MkdirAll(filepath.Dir(link), 0o755)
			_ = os.Symlink(destination, link)
		}
	}
	return nil
}
