package action

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/retake/retake/action/internal/wrapper"
	"github.com/retake/retake/suite"
)

// writeWrapper puts a language's wrapper beside the manifest that -c names, or else in this folder.
func (a *app) writeWrapper(language string) error {
	w, source, err := wrapper.For(language)
	if err != nil {
		return err
	}
	if _, err := a.writeNew(filepath.Join(filepath.Dir(cmp.Or(a.manifest, suite.FileName)), filepath.FromSlash(w.Path)), source); err != nil {
		return err
	}
	a.printf("\nWrap each tool that must not run in a replay, then record its cases again:")
	for line := range strings.SplitSeq(w.Use, "\n") {
		a.printf("%s", strings.TrimRight("  "+line, " "))
	}
	return nil
}
