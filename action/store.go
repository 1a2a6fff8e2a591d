package action

import (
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
				a.Printf("%-8s  %s", c.Action, c.Path)
				listed = listed || c.Action != store.Uploaded
			}
			if listed {
				a.Printf("Commit %s.", filepath.Base(s.LockPath()))
			} else if err == nil && len(changes) == 0 {
				a.Printf("The store is up to date.")
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&drop, "drop", nil,
		"take a `CASE` that a glob matches out of the suite, and its file off the disk")
	cmd.Flags().BoolVar(&o.Force, "force", false,
		"upload every trace again, and let a local file win over a newer retake.lock")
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
					errs = append(errs, differsError(s, c.Path))
				} else {
					a.Printf("%-8s  %s", c.Action, c.Path)
				}
			}
			if err == nil {
				errs = append(errs, s.Missing(cases))
			}
			err = errors.Join(errs...)
			if err == nil && len(changes) == 0 {
				a.Printf("The traces are up to date.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace files that have changes which were never pushed")
	return cmd
}

func differsError(s *suite.Suite, path string) error {
	const next = `keep it with "retake store push", or replace it with "retake store pull --force"`
	return fmt.Errorf("%s differs from %s and was left as it is; %s", path, filepath.Base(s.LockPath()), next)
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
	cmd.Flags().StringArrayVar(&o.Close, "close", nil,
		"give up on an open failure that left the suite, by its `PATH` or digest")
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
			a.Printf("kept     %s: %s", name, l.Keep)
			continue
		case l.Deleted:
			a.Printf("deleted  %s", name)
		default:
			a.Printf("expired  %s", name)
		}
		if l.Deleted == deleting {
			count++
			size += l.Size
		}
	}
	switch amount := fmt.Sprintf("%d of %d (%d kB)", count, len(leftovers), (size+999)/1000); {
	case count == 0 && deleting:
		a.Printf("Nothing was deleted.")
	case count == 0:
		a.Printf("Nothing is past its retention.")
	case deleting:
		a.Printf("Deleted %s.", amount)
	default:
		a.Printf(`Past their retention: %s. Delete them with "retake store prune --delete".`, amount)
	}
}
