package toolrules

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The names of tools that work on local files, in lower case and without separators.
const (
	shellTools wordList = "bash sh zsh shell localshell shellcommand runshell runshellcommand runbash executebash " +
		"execcommand executecommand runcommand runterminalcmd runterminalcommand terminal powershell writestdin"
	fileTools wordList = "applypatch applydiff writefile writetofile editfile createfile deletefile removefile " +
		"movefile renamefile appendfile replaceinfile multiedit notebookedit strreplace strreplaceeditor " +
		"strreplacebasededittool texteditor fileeditor"
	// vagueFileTools work on files only if they take a path.
	vagueFileTools wordList = "write edit replace patch"
	pathArguments  wordList = "path filepath file filename absolutepath"
)

// worksOnFiles reports whether the tool looks like a shell or a file editor that runs beside the agent.
func (t *Tool) worksOnFiles(words []string) bool {
	name := strings.Join(words, "")
	switch {
	case t.MayHaveWritten:
		return false
	case vagueFileTools.has(name):
		return t.takesPath()
	}
	return shellTools.has(name) || fileTools.has(name)
}

func (t *Tool) takesPath() bool {
	arguments := gjson.GetBytes(t.Schema, "properties.@keys").Array()
	for _, call := range t.Calls {
		arguments = append(arguments, gjson.GetBytes(call, "@keys").Array()...)
	}
	return slices.ContainsFunc(arguments, func(name gjson.Result) bool {
		return pathArguments.has(strings.Join(splitName(name.Str), ""))
	})
}
