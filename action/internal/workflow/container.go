package workflow

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/suite/git"
)

// trustWorkspace lets git work in a checkout that another user owns. That is the
// rule in a container job, where the runner makes the workspace and the step runs
// as root. It changes only this process and its children, and only if git refuses
// the checkout as it is.
//
// The setting goes into a file, since older versions of git read it nowhere else.
// It names every folder, since the base's and the submodules' belong to that user's repository too.
func (st *step) trustWorkspace(ctx context.Context) error {
	works := func(env []string) bool {
		_, err := git.Repo{Dir: st.suite.Dir, Env: env}.Run(ctx, "rev-parse", "--git-dir")
		return err == nil
	}
	if works(st.console.Environ) {
		return nil
	}
	file, err := os.CreateTemp(st.console.Getenv("RUNNER_TEMP"), "retake-gitconfig-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(trustingConfig(st.console.Getenv))
	if closeErr := file.Close(); err != nil || closeErr != nil {
		return fmt.Errorf("cannot write %s", file.Name())
	}
	const variable = "GIT_CONFIG_GLOBAL"
	trusting := append(slices.Clone(st.console.Environ), variable+"="+file.Name())
	if !works(trusting) { // there is no repository
		return os.Remove(file.Name())
	}
	st.console.Environ = trusting
	return os.Setenv(variable, file.Name())
}

// trustingConfig returns the user's global settings for git, with every folder trusted.
func trustingConfig(getenv func(string) string) string {
	var own []string
	switch home := getenv("HOME"); {
	case getenv("GIT_CONFIG_GLOBAL") != "":
		own = []string{getenv("GIT_CONFIG_GLOBAL")}
	case home != "":
		own = []string{filepath.Join(home, ".config", "git", "config"), filepath.Join(home, ".gitconfig")}
	}
	config := "[include]\n"
	for _, path := range own {
		config += "\tpath = \"" + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + "\"\n"
	}
	return config + "[safe]\n\tdirectory = *\n"
}
