package base

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// findProgram returns the file that a command's first word names, for a command
// that runs in dir with the given PATH. It returns "" if there is none.
func findProgram(name, dir, searchPath string) string {
	if filepath.IsAbs(name) {
		return name
	}
	if strings.ContainsAny(name, `/\`) {
		return filepath.Join(dir, name)
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

var (
	pythonShebang = regexp.MustCompile(`^#!(?:\S+/env )?(\S*python[\d.]*)`)
	// launchers are programs that only start another one.
	launchers = []string{"sh", "bash", "env", "make", "just", "timeout"}
)

// pythonOf returns the interpreter that a program is or names, or that a shell would find.
func pythonOf(program, dir, searchPath string) string {
	name := filepath.Base(program)
	if strings.HasPrefix(name, "python") {
		return program
	}
	head := readHead(program)
	if match := pythonShebang.FindStringSubmatch(head); match != nil {
		return findProgram(match[1], dir, searchPath)
	}
	if strings.HasPrefix(head, "#!") || slices.Contains(launchers, name) {
		return findProgram("python3", dir, searchPath)
	}
	return ""
}

// readHead returns enough of a file to hold its "#!" line, or "" if it cannot be read.
func readHead(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head)
	return string(head[:n])
}

// pythonSources returns where an interpreter imports from, and the folders that its packages were installed from.
func pythonSources(ctx context.Context, python, dir string, env map[string]string) (sources []string) {
	for _, path := range importPath(ctx, python, dir, env) {
		sources = append(sources, path)
		for _, origin := range installedFrom(path) {
			sources = append(sources, origin.folder)
		}
	}
	return sources
}

// importPath returns the absolute entries of an interpreter's sys.path.
func importPath(ctx context.Context, python, dir string, env map[string]string) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-c", "import json, sys; print(json.dumps(sys.path))")
	cmd.Dir = dir
	cmd.Env = assignments(env)
	cmd.WaitDelay = time.Second
	out, _ := cmd.Output() // an interpreter that does not start shows in the base's take
	var paths []string
	_ = json.Unmarshal(out, &paths)
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// An origin is the folder from which a Python package was installed.
type origin struct {
	folder   string
	editable bool
}

// installedFrom returns the local folders that the packages in dir were installed from, as PEP 610 records them.
func installedFrom(dir string) (origins []origin) {
	records, _ := filepath.Glob(filepath.Join(dir, "*.dist-info", "direct_url.json"))
	for _, record := range records {
		var direct struct {
			URL     string
			DirInfo *struct{ Editable bool } `json:"dir_info"`
		}
		data, _ := os.ReadFile(record)
		if err := json.Unmarshal(data, &direct); err != nil || direct.DirInfo == nil {
			continue
		}
		if address, err := url.Parse(direct.URL); err == nil {
			origins = append(origins, origin{filepath.FromSlash(address.Path), direct.DirInfo.Editable})
		}
	}
	return origins
}
