package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A command is a Spec's program, found and with its final environment.
type command struct {
	path, dir string
	argv, env []string
	bundle    string // the file of roots that the child trusts
}

// newCommand prepares the program of spec. An empty proxy leaves the child with no proxy variable.
func newCommand(spec Spec, gateway, proxy string) (command, error) {
	c, err := describe(spec, gateway, proxy)
	if err != nil {
		return command{}, err
	}
	err = c.find()
	return c, err
}

// find sets the path of the program, in the file system that the caller sees.
func (c *command) find() (err error) {
	if info, err := os.Stat(c.dir); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot run %q in %s: there is no such folder", c.argv[0], c.dir)
	}
	c.path, err = findProgram(c.argv[0], c.dir, getenv(c.env, "PATH"))
	return err
}

// describe is newCommand without the search for the program.
func describe(spec Spec, gateway, proxy string) (command, error) {
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return command{}, err
	}
	var env []string
	if spec.Env != nil {
		env = slices.DeleteFunc(slices.Clone(spec.Env(gateway)), isProxyVariable)
	}
	if proxy != "" {
		// Only the gateway is exempt, so that tools on localhost are captured where the client allows it.
		exempt := strings.TrimPrefix(gateway, "http://")
		env = append(env, "NODE_USE_ENV_PROXY=1",
			"HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy, "NO_PROXY="+exempt,
			"http_proxy="+proxy, "https_proxy="+proxy, "no_proxy="+exempt)
	}
	trust, err := spec.CA.variables(env, dir)
	if err != nil {
		return command{}, err
	}
	env = withVariables(env, trust...)
	if i := slices.IndexFunc(spec.Argv, func(arg string) bool { return strings.Contains(arg, "\x00") }); i >= 0 {
		const format = "cannot run %q: argument %d holds a NUL byte; pass such input on stdin"
		return command{}, fmt.Errorf(format, spec.Argv[0], i)
	}
	return command{dir: dir, argv: spec.Argv, env: env, bundle: getenv(trust, "SSL_CERT_FILE")}, nil
}

// withVariables returns env with the entries set. Names are compared by the rules of this system.
func withVariables(env []string, entries ...string) []string {
	return (&exec.Cmd{Env: slices.Concat(env, entries)}).Environ()
}

func isProxyVariable(entry string) bool {
	name, _, _ := strings.Cut(strings.ToLower(entry), "=")
	switch strings.TrimPrefix(name, "npm_config_") {
	case "http_proxy", "https_proxy", "all_proxy", "ftp_proxy", "ws_proxy", "wss_proxy", "grpc_proxy",
		"no_proxy", "no_grpc_proxy", "node_use_env_proxy":
		return true
	}
	return name == "npm_config_proxy" || name == "npm_config_noproxy"
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || (runtime.GOOS == "windows" && strings.EqualFold(key, name)) {
			return value
		}
	}
	return ""
}

// findProgram finds a command as a shell in dir would, with searchPath as its PATH.
func findProgram(name, dir, searchPath string) (string, error) {
	if filepath.Base(name) == name {
		for _, folder := range filepath.SplitList(searchPath) {
			if path, err := exec.LookPath(filepath.Join(within(dir, folder), name)); err == nil {
				return path, nil
			}
		}
		return "", fmt.Errorf("command %q is not in the agent's PATH; install it, or give its path", name)
	}
	full := within(dir, name)
	path, err := exec.LookPath(full)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("command %q: %s does not exist; check the path", name, full)
	default:
		const fix = `run "chmod +x" on it, or name its interpreter first`
		return "", fmt.Errorf("command %q: %s is not executable; %s", name, full, fix)
	}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
