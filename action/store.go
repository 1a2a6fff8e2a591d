package action

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store push|pull|prune",
		Short: "Keep the traces in a folder or a bucket instead of git",
		Long: `Keep the traces in the folder or the bucket that the manifest names under
"store". Git then holds only retake.lock, a list of their digests, and
"retake run" fetches what it needs.`,
		Example: `  retake store push
  retake store pull
  retake store prune --delete`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q; use: retake store push|pull|prune", args[0])
			}
			return errors.New("a command is missing; use: retake store push|pull|prune")
		},
	}
	cmd.AddCommand(a.pruneCommand(), a.pullCommand(), a.pushCommand())
	return cmd
}

func (a *app) pushCommand() *cobra.Command {
	var drop []string
	var o store.PushOptions
	cmd := &cobra.Command{
		Use:   "push",
		Short: "Upload the suite's traces and list them in retake.lock",
		Example: `  retake store push
  retake store push --drop old-refund`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.load()
			if err == nil && len(drop) > 0 {
				o.Drop, err = s.Select(drop)
			}
			if err != nil {
				return err
			}
			changes, err := store.Push(cmd.Context(), s, o)
			listed := false
			for _, c := range changes {
				a.printf("%-8s  %s", c.Action, c.Path)
				listed = listed || c.Action != store.Uploaded
			}
			if listed {
				a.printf("Commit %s.", filepath.Base(s.LockPath()))
			} else if err == nil && len(changes) == 0 {
				a.printf("The store is up to date.")
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&drop, "drop", nil, "take a `CASE` that a glob matches out of the suite, and its file off the disk")
	cmd.Flags().BoolVar(&o.Force, "force", false, "upload every trace again, and let a local file win over a newer retake.lock")
	return cmd
}

func (a *app) pullCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "pull [CASE...]",
		Short: "Download and verify the traces that retake.lock lists",
		Example: `  retake store pull
  retake store pull refund --force`,
		RunE: func(cmd *cobra.Command, names []string) error {
			s, err := a.load()
			if err != nil {
				return err
			}
			cases, err := s.Select(names)
			if err != nil {
				return err
			}
			changes, err := store.Fetch(cmd.Context(), s, cases, force)
			errs := []error{err}
			for _, c := range changes {
				if c.Action == store.Differs {
					errs = append(errs, fmt.Errorf(`%s differs from %s and was left as it is; keep it with "retake store push", or replace it with "retake store pull --force"`, c.Path, filepath.Base(s.LockPath())))
				} else {
					a.printf("%-8s  %s", c.Action, c.Path)
				}
			}
			if err == nil {
				errs = append(errs, s.Missing(cases))
			}
			if err = errors.Join(errs...); err == nil && len(changes) == 0 {
				a.printf("The traces are up to date.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace files that have changes which were never pushed")
	return cmd
}

func (a *app) pruneCommand() *cobra.Command {
	var o store.PruneOptions
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "List, or delete, stored traces that are past their retention",
		Long: `List the stored traces that the suite no longer names, and say which are past
the manifest's "retention". A trace stays while a branch names it, and while its
failure is open. Run "git fetch" first, so that every branch is known.`,
		Example: `  retake store prune
  retake store prune --delete`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.load()
			if err != nil {
				return err
			}
			o.Now = time.Now()
			leftovers, err := store.Prune(cmd.Context(), s, o)
			if err == nil || len(leftovers) > 0 {
				a.printLeftovers(leftovers, o.Delete)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&o.Delete, "delete", false, "delete the traces that are past their retention")
	cmd.Flags().StringArrayVar(&o.Close, "close", nil, "give up on an open failure that left the suite, by its `PATH` or digest")
	return cmd
}

func (a *app) printLeftovers(leftovers []*store.Leftover, deleting bool) {
	var count int
	var size int64
	for _, l := range leftovers {
		name := l.Digest[:12]
		if l.Path != "" {
			name += "  " + l.Path
		}
		switch {
		case l.Keep != "":
			a.printf("kept     %s: %s", name, l.Keep)
			continue
		case l.Deleted:
			a.printf("deleted  %s", name)
		default:
			a.printf("expired  %s", name)
		}
		if l.Deleted == deleting {
			count, size = count+1, size+l.Size
		}
	}
	switch amount := fmt.Sprintf("%d of %d (%d kB)", count, len(leftovers), (size+999)/1000); {
	case count == 0 && deleting:
		a.printf("Nothing was deleted.")
	case count == 0:
		a.printf("Nothing is past its retention.")
	case deleting:
		a.printf("Deleted %s.", amount)
	default:
		a.printf(`Past their retention: %s. Delete them with "retake store prune --delete".`, amount)
	}
}

// fetch gets the cases' traces from the suite's store, if it has one. It says
// which files it changed, and which are used although another checkout would not have them.
func (a *app) fetch(ctx context.Context, s *suite.Suite, cases []*suite.Case) error {
	if s.Store == "" {
		return nil
	}
	changes, err := store.Fetch(ctx, s, cases, false)
	paths := map[store.Action][]string{}
	for _, c := range changes {
		paths[c.Action] = append(paths[c.Action], c.Path)
	}
	lock := filepath.Base(s.LockPath())
	for _, say := range []struct {
		action store.Action
		text   string
	}{
		{store.Fetched, "fetched from the store"},
		{store.Updated, "updated to the version in " + lock},
		{store.Differs, `warning: used as it is here, though it differs from ` + lock + ` (run "retake store push")`},
		{store.Unlisted, `warning: not yet in ` + lock + ` (run "retake store push")`},
	} {
		if list := paths[say.action]; len(list) == 1 {
			a.notef("%s: %s", say.text, list[0])
		} else if len(list) > 1 {
			a.notef("%s: %s and %d more", say.text, list[0], len(list)-1)
		}
	}
	return err
}
