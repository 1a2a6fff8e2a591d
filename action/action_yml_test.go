package action

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/workflow"
)

type actionFile struct {
	Name, Description string
	Branding          map[string]string
	Inputs            map[string]struct{ Description, Default string }
	Outputs           map[string]struct{ Description, Value string }
	Runs              struct {
		Using string
		Steps []actionStep
	}
}

type actionStep struct {
	ID, Name, If, Shell, Run, Uses string
	Env, With                      map[string]string
}

func readActionFile(t *testing.T) (file actionFile) {
	decoder := yaml.NewDecoder(strings.NewReader(fileText(t, "../action.yml")))
	decoder.KnownFields(true)
	noError(t, decoder.Decode(&file))
	return file
}

func (f actionFile) step(id string) actionStep {
	return f.Runs.Steps[slices.IndexFunc(f.Runs.Steps, func(s actionStep) bool { return s.ID == id })]
}

func inputVariable(name string) string {
	return "INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func inputsFrom(t *testing.T, getenv func(string) string) workflow.Inputs {
	in, err := workflow.ReadInputs(getenv, "")
	noError(t, err)
	return in
}

// The runner sets no INPUT_* in a composite action, but act does, so no run under act would notice a gap.
func TestActionFileMapsEveryInputThatTheBinaryReads(t *testing.T) {
	file, read := readActionFile(t), map[string]bool{}
	inputsFrom(t, func(name string) string {
		if strings.HasPrefix(name, "INPUT_") && !strings.Contains(name, "-") {
			read[name] = true
		}
		return ""
	})
	want := variables{"INPUT_BINARY": "${{ steps.install.outputs.path }}"}
	for name := range file.Inputs {
		if variable := inputVariable(name); read[variable] {
			want[variable] = "${{ inputs." + name + " }}"
			delete(read, variable)
		} else if name != "binary" && name != "lift-apparmor" { // for the steps before the binary
			t.Errorf("nothing reads the input %q", name)
		}
	}
	if len(read) > 0 {
		t.Errorf("action.yml has no input for %v", slices.Sorted(maps.Keys(read)))
	}
	if got := file.step("gate").Env; !maps.Equal(got, want) {
		t.Errorf("the gate's env is\n%v\nwant\n%v", got, want)
	}
	if file.step("install").Env["INPUT_BINARY"] != "${{ inputs.binary }}" || !strings.Contains(file.step("apparmor").If, "inputs.lift-apparmor == 'true'") {
		t.Error("binary or lift-apparmor does not reach its step")
	}
	for _, s := range settings.All {
		if _, ok := file.Inputs[settings.FlagName(s.Key)]; !ok {
			t.Errorf("the setting %s has no input", s.Key)
		}
	}
}

func TestActionFileDefaultsAreTheBinarysAndOverrideNoManifest(t *testing.T) {
	defaults := variables{}
	for name, input := range readActionFile(t).Inputs {
		defaults[inputVariable(name)] = input.Default
	}
	want := inputsFrom(t, func(string) string { return "" })
	got := inputsFrom(t, func(name string) string { return defaults[name] })
	want.Token = "${{ github.token }}"
	if !reflect.DeepEqual(got, want) || len(got.Settings.Inputs) > 0 {
		t.Errorf("the defaults give %+v and the settings %v; want %+v and none", got, got.Settings.Inputs, want)
	}
}

func TestActionFileStepsAreSound(t *testing.T) {
	for _, s := range readActionFile(t).Runs.Steps {
		if s.Uses != "" || s.Shell != "bash" || strings.Contains(s.Run, "${{") {
			t.Errorf("step %q must use no other action, name its shell, and take values through env", s.Name)
		}
	}
}

func TestActionFileOutputsAreTheOnesThatARunSets(t *testing.T) {
	t.Parallel()
	var want []string
	for name, output := range readActionFile(t).Outputs {
		if output.Value == "${{ steps.install.outputs."+name+" }}" && strings.Contains(fileText(t, "install.sh"), name+"=") {
			continue
		}
		if want = append(want, name); output.Value != "${{ steps.gate.outputs."+name+" }}" {
			t.Errorf("the output %q is %q", name, output.Value)
		}
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(newProject(t, ".").gate(0, nil).outputs)); !slices.Equal(got, want) {
		t.Errorf("a run sets %v, want %v", got, want)
	}
}

func TestActionDocsListEveryInputAndOutput(t *testing.T) {
	file, docs := readActionFile(t), fileText(t, "../docs/action.md")
	// rows returns the second column of a section's tables, by the name in the first.
	rows := func(heading string) variables {
		_, section, _ := strings.Cut(docs, "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		found := variables{}
		for _, m := range regexp.MustCompile("(?m)^\\| `([\\w-]+)` \\|([^|]*)\\|").FindAllStringSubmatch(section, -1) {
			found[m[1]] = strings.Trim(m[2], " `")
		}
		return found
	}
	want := variables{}
	for name, input := range file.Inputs {
		want[name] = input.Default
	}
	// Each setting is an input with no default of its own, and docs/cli.md lists those.
	for _, s := range settings.All {
		name := settings.FlagName(s.Key)
		if value, ok := want[name]; !ok || value != "" {
			t.Errorf("the setting %s is no input, or has a default there", s.Key)
		}
		delete(want, name)
	}
	if got := rows("Inputs"); !maps.Equal(got, want) {
		t.Errorf("the docs give the inputs and defaults\n%v\nwant\n%v", got, want)
	}
	if got, want := slices.Sorted(maps.Keys(rows("Outputs"))), slices.Sorted(maps.Keys(file.Outputs)); !slices.Equal(got, want) {
		t.Errorf("the docs give the outputs %v, want %v", got, want)
	}
}

// actionlint knows the inputs of a local action only.
func TestActionExamplesUseOnlyInputsThatExist(t *testing.T) {
	inputs, uses := readActionFile(t).Inputs, 0
	files, _ := filepath.Glob("../examples/workflows/retake*.yml")
	for _, path := range append(files, "../.github/workflows/example.yml") {
		var workflow struct {
			Jobs map[string]struct{ Steps []actionStep }
		}
		noError(t, yaml.Unmarshal([]byte(fileText(t, path)), &workflow))
		for _, job := range workflow.Jobs {
			for _, s := range job.Steps {
				if s.Uses != "./" && !strings.HasPrefix(s.Uses, "retake/retake@") {
					continue
				}
				uses++
				for name := range s.With {
					if _, ok := inputs[name]; !ok {
						t.Errorf("%s: unknown input %q", path, name)
					}
				}
			}
		}
	}
	if uses < len(files)+1 {
		t.Errorf("the action is used only %d times in %v", uses, files)
	}
}

// fakePrograms returns a PATH on which each name is a shell script.
func fakePrograms(t *testing.T, scripts variables) string {
	if runtime.GOOS == "windows" {
		t.Skip("the programs are shell scripts")
	}
	githubtest.Need(t, "bash")
	dir := t.TempDir()
	for name, script := range scripts {
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	return "PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH")
}

func TestActionLiftsAppArmorOnlyOnAHostedRunnerThatHasIt(t *testing.T) {
	script := readActionFile(t).step("apparmor").Run
	const lifted = "sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
	for _, c := range []struct {
		sysctl, sudo, runner string
		want                 []string
	}{
		{"echo 1", "", "github-hosted", []string{lifted, "!::warning"}},
		{"echo 1", "exit 1", "github-hosted", []string{"::warning"}},
		{"echo 1", "", "self-hosted", []string{"!sudo", "::warning"}},
		{"echo 0", "", "github-hosted", []string{"!sudo", "!::warning"}},
		{"exit 1", "", "github-hosted", []string{"!sudo", "!::warning"}},
	} {
		env := []string{fakePrograms(t, variables{"sysctl": c.sysctl, "sudo": `echo sudo "$@"; ` + c.sudo}), "RUNNER_ENVIRONMENT=" + c.runner}
		wantText(t, c.sysctl+" on "+c.runner, runProgram(t, "", env, 0, "bash", "-e", "-o", "pipefail", "-c", script), c.want...)
	}
}
