package settings

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/subosito/gotenv"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/suite/git"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// awsVariables are read from a .env file together, so that a key is never mixed with another's secret.
var awsVariables = []string{
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION",
}

// localKeys returns the model keys in the nearest .env file, from the suite's
// folder up to the repository's root, for the providers whose keys the environment
// lacks. A key comes with its base URL. Git must ignore the file: one that a pull
// request can edit could send a key anywhere.
func localKeys(console *term.Console, dir string) map[string]string {
	path := nearestDotEnv(dir)
	if path == "" || console.Getenv("CI") != "" {
		return nil
	}
	text, err := trace.ReadText(path, 1<<20)
	if err != nil {
		console.Warnf("%v; no key was read from it", err)
		return nil
	}
	found := keysIn(parseDotEnv(string(text)), console.Getenv)
	if len(found) == 0 {
		return nil
	}
	repo := git.Repo{Dir: filepath.Dir(path), Env: console.Environ}
	if !ignoresDotEnv(context.Background(), repo) {
		console.Warnf("the keys in %s were not read, since git does not ignore that file; add it to .gitignore", path)
		return nil
	}
	return found
}

func ignoresDotEnv(ctx context.Context, repo git.Repo) bool {
	_, err := repo.Run(ctx, "check-ignore", "--quiet", ".env")
	return err == nil
}

// dotEnvPairs returns the variables of the nearest .env file.
func dotEnvPairs(dir string) []string {
	var pairs []string
	for name, value := range readDotEnv(nearestDotEnv(dir)) {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// readDotEnv finds no variables in a file that cannot be read. localKeys reports such a file.
func readDotEnv(path string) map[string]string {
	text, _ := trace.ReadText(path, 1<<20)
	return parseDotEnv(string(text))
}

func nearestDotEnv(dir string) string {
	dir, _ = filepath.Abs(dir) // without a working directory there is no file to find
	for {
		path := filepath.Join(dir, ".env")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
		_, err := os.Stat(filepath.Join(dir, ".git"))
		if err == nil || dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// parseDotEnv reads line by line, since other programs allow lines that the library refuses.
func parseDotEnv(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		maps.Copy(values, gotenv.Parse(strings.NewReader(line)))
	}
	return values
}

func keysIn(file map[string]string, getenv func(string) string) map[string]string {
	found := map[string]string{}
	inEnvironment := func(name string) bool { return getenv(name) != "" }
	inFile := func(name string) bool { return file[name] != "" }
	take := func(keys, companions []string) {
		if slices.ContainsFunc(keys, inEnvironment) || !slices.ContainsFunc(keys, inFile) {
			return
		}
		for _, name := range slices.Concat(keys, companions) {
			if inFile(name) && !inEnvironment(name) {
				found[name] = file[name]
			}
		}
	}
	for _, provider := range wire.Providers() {
		take(slices.Concat(provider.KeyVars, provider.TokenVars), provider.URLVars)
	}
	take([]string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE"}, awsVariables)
	return found
}
