package report

import (
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// manifestFlag returns " -c PATH", quoted anew, from a result's Flags. It keeps
// nothing else: a result from a fork must not choose what a reviewer pastes.
func manifestFlag(flags string) string {
	path, ok := strings.CutPrefix(flags, "-c ")
	if !ok {
		return ""
	}
	if len(path) > 1 && path[0] == '\'' && path[len(path)-1] == '\'' {
		path = strings.ReplaceAll(path[1:len(path)-1], `'\''`, "'")
	} else if len(path) > 1 && path[0] == '"' && path[len(path)-1] == '"' {
		path = path[1 : len(path)-1]
	}
	return " -c " + verdict.ShellWord(path)
}

var (
	plainRef = pattern(`^\w[\w./-]{0,99}$`)
	commitID = pattern(`^[0-9a-f]{40,64}$`)
)

// baseFlag returns " --base REF" for a run that had a base, since some
// regressions show only beside one. It leaves out a ref that is not safe to paste.
func baseFlag(r *verdict.Result) string {
	switch {
	case r == nil || !plainRef().MatchString(r.Base):
		return ""
	case commitID().MatchString(r.Base):
		return " --base " + r.Base[:12]
	}
	return " --base " + r.Base
}

// command is like "retake run -c x/retake.yaml NAME".
func (s *story) command(verb, name string) string {
	if strings.HasPrefix(name, "-") {
		return "retake " + verb + s.flag + " -- " + verdict.ShellWord(name)
	}
	return "retake " + verb + s.flag + " " + verdict.ShellWord(name)
}

var suggested = pattern(`(^|")retake (?:run|accept|record|explain|check|import|compare)\b`)

// advice makes the commands in a sentence find the manifest.
func (s *story) advice(text string) string {
	if s.flag == "" || strings.Contains(text, " -c ") {
		return text
	}
	return suggested().ReplaceAllStringFunc(text, func(start string) string { return start + s.flag })
}
