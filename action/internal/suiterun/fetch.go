package suiterun

import (
	"context"
	"path/filepath"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
)

// Fetch gets the cases' traces from the suite's store, if it has one. It says
// which files it changed, and which are used although another checkout would not have them.
func Fetch(ctx context.Context, console *term.Console, s *suite.Suite, cases []*suite.Case) error {
	if s.Store == "" {
		return nil
	}
	changes, err := store.Fetch(ctx, s, cases, false)
	files := map[store.Action][]string{}
	for _, c := range changes {
		files[c.Action] = append(files[c.Action], c.Path)
	}
	note := func(action store.Action, text string) {
		switch list := files[action]; len(list) {
		case 0:
		case 1:
			console.Notef("%s: %s", text, list[0])
		default:
			console.Notef("%s: %s and %d more", text, list[0], len(list)-1)
		}
	}
	const push = ` (run "retake store push")`
	lock := filepath.Base(s.LockPath())
	note(store.Fetched, "fetched from the store")
	note(store.Updated, "updated to the version in "+lock)
	note(store.Differs, "warning: used as it is here, though it differs from "+lock+push)
	note(store.Unlisted, "warning: not yet in "+lock+push)
	return err
}

// RemindOfStore says that a trace which was just written must be pushed, if the suite has a store.
func RemindOfStore(console *term.Console, s *suite.Suite) {
	if s.Store != "" {
		console.Printf("The suite's traces live in a store: run %q.", manifest.NextCommand(s.Path, "store", "push"))
	}
}
