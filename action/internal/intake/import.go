package intake

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// ErrAllRefused ends an import that gave no trace. The console has been told each cause.
var ErrAllRefused = errors.New("every run was refused")

// An Import says what "retake import" is to do.
type Import struct {
	Options importer.Options
	Listing Listing
	// Name stands in for the source's name in the names of the traces.
	Name string
	// Force replaces a different trace of the same name.
	Force bool
	// Select, if positive, keeps only that many runs: those that add the most behaviour to Suite, which may be nil.
	Select int
	Suite  *suite.Suite

	// Dir gets the traces.
	Dir string
	// Manifest lists them. If it is empty, they are only written.
	Manifest string
	Redactor *trace.Redactor
	Stdin    io.Reader
	Console  Console
}

// An importing is an Import under way.
type importing struct {
	Import
	// unlisted holds the traces that the manifest is yet to get.
	unlisted []Written
	// tooling holds the digests of the tools' names and definitions in unlisted.
	tooling map[[sha256.Size]byte]bool
	// selection is set with --select.
	selection *selection
	// imported counts the traces that are in place, and refused what gave none.
	imported, refused int
}

// Check finds bad flags before any work is done.
func (job Import) Check() error {
	if name := job.Options.Format; name != "" && !slices.Contains(importer.Formats(), name) {
		return fmt.Errorf("unknown format %q; use %s", name, formatNames())
	}
	if job.Name != "" && job.Name != traceStem(job.Name) {
		return fmt.Errorf("--name %q is no plain file name; use letters, digits, dots, dashes and underscores",
			job.Name)
	}
	return job.Listing.Check()
}

// formatNames lists the formats that Retake reads, for a message.
func formatNames() string { return strings.Join(importer.Formats(), ", ") }

// ReadTools reads the file of tool definitions that --tools names.
func ReadTools(path string) ([]wire.Tool, error) {
	text, err := trace.ReadText(path, 16<<20)
	if err != nil {
		return nil, fmt.Errorf("--tools: %w", err)
	}
	tools, err := wire.ParseTools(text)
	if err != nil {
		return nil, fmt.Errorf("--tools: %s: %w", path, err)
	}
	return tools, nil
}

// Run imports the files and folders at paths. If it refuses some runs, it keeps the others and returns an error.
func (job Import) Run(ctx context.Context, paths []string) error {
	sources, err := findSources(paths, job.Name)
	if err != nil {
		return err
	}
	im := &importing{Import: job, tooling: map[[sha256.Size]byte]bool{}}
	if job.Select > 0 {
		im.selection, err = newSelection(job.Select, job.Suite, job.Console)
		if err != nil {
			return err
		}
		defer im.selection.close()
	}
	err = im.readAll(ctx, sources)
	// List the traces even after an error, so that no failure is left for a baseline's glob.
	if len(im.unlisted) > 0 {
		err = errors.Join(err, im.Listing.List(ctx, im.Console, im.Manifest, im.unlisted))
	}
	switch {
	case err != nil:
		return err
	case im.refused > 0 && im.imported > 0:
		return fmt.Errorf("%d refused, %d imported", im.refused, im.imported)
	case im.refused > 0:
		return ErrAllRefused
	case im.selection != nil && im.selection.listed > 0:
		return nil
	case im.imported == 0 && len(im.Options.IDs) > 0:
		ids := strings.Join(im.Options.IDs, " or ")
		return fmt.Errorf("no run has an id that starts with %s; import with --out to see the ids", ids)
	case im.imported == 0:
		return fmt.Errorf("%s: nothing to import; Retake reads %s", strings.Join(paths, ", "), formatNames())
	}
	return nil
}

func (im *importing) readAll(ctx context.Context, sources []source) error {
	for _, from := range sources {
		if err := im.read(ctx, from); err != nil {
			return err
		}
	}
	if im.selection != nil {
		return im.placeSelected(ctx)
	}
	return nil
}

// enlist keeps of a trace what the manifest's entry needs: all of a failure, for
// its decisions, but nothing of a baseline whose tools others have shown already.
func (im *importing) enlist(path string, t *trace.Trace, r *trace.Redactor) {
	if im.Manifest == "" {
		return
	}
	if !im.Listing.Failure && !im.namesNewTools(t) {
		t = &trace.Trace{}
	}
	im.unlisted = append(im.unlisted, Written{Path: path, Trace: r.Trace(t)})
}

func (im *importing) namesNewTools(t *trace.Trace) bool {
	before := len(im.tooling)
	for _, s := range t.Steps {
		switch {
		case s.Call != nil:
			im.tooling[sha256.Sum256([]byte(s.Call.Tool))] = true
		case s.Model != nil:
			im.tooling[sha256.Sum256(s.Model.Request.Tools)] = true
		case s.RPC != nil:
			return true
		}
	}
	return len(im.tooling) > before
}
