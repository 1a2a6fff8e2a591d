package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An importing is one run of "retake import".
type importing struct {
	app              *app
	options          importer.Options
	out, name, tools string
	force            bool
	listing          listing

	// manifest is empty with --out.
	manifest, dir string
	// unlisted holds the traces that the manifest is yet to get.
	unlisted []listed
	// tooling holds the digests of the tools' names and definitions in them.
	tooling  map[[sha256.Size]byte]bool
	redactor *trace.Redactor
	// imported counts the traces that are in place, and refused what gave none.
	imported, refused int
}

func (a *app) importCommand() *cobra.Command {
	im := &importing{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn exported runs into traces",
		Long: `Import turns the runs in other tools' exports into traces, and says what each
source lacked. A FILE may be a folder, or - for standard input, and may be gzipped.

The traces go to traces/ beside the manifest, which then lists them. With --out
they are only written. The exit code is 2 if any run was refused; the others are kept.`,
		Example: `  retake import runs.jsonl --model-id gpt-4o --tools tools.json
  retake import spans.json.gz --trace-id 4b0b96 --failure
  retake import exports/ --out traces/healthy`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return im.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&im.out, "out", "", "only write the traces, to `DIR`; no manifest is needed or changed")
	flags.StringVar(&im.name, "name", "", "the `NAME` of the traces (default: the source's)")
	flags.StringVar(&im.options.Model, "model-id", "", "the model's `ID`, where the source does not name it")
	flags.StringVar(&im.tools, "tools", "", "a JSON `FILE` of the tool definitions, where the source does not hold them")
	flags.StringVar(&im.options.Format, "format", "", "read only this `FORMAT`: "+strings.Join(importer.Formats(), ", "))
	flags.StringSliceVar(&im.options.IDs, "trace-id", nil, "import only the runs whose `ID` starts so; may be repeated")
	flags.BoolVar(&im.force, "force", false, "replace a different trace of the same name")
	im.listing.addFlags(flags)
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(importer.Formats(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (im *importing) run(ctx context.Context, args []string) error {
	if err := im.prepare(); err != nil {
		return err
	}
	sources, err := importSources(args, im.name)
	if err != nil {
		return err
	}
	for _, source := range sources {
		if err = im.read(ctx, source); err != nil {
			break
		}
	}
	if len(im.unlisted) > 0 { // even after an error, so that no failure is left for a baseline's glob
		err = errors.Join(err, im.app.list(ctx, im.manifest, im.listing, im.unlisted))
	}
	switch {
	case err != nil:
		return err
	case im.refused > 0 && im.imported > 0:
		return fmt.Errorf("%d refused, %d imported", im.refused, im.imported)
	case im.refused > 0:
		return exit(exitUsage)
	case im.imported == 0 && len(im.options.IDs) > 0:
		return fmt.Errorf("no run has an id that starts with %s; import with --out to see the ids", strings.Join(im.options.IDs, " or "))
	case im.imported == 0:
		return fmt.Errorf("%s: nothing to import; Retake reads %s", strings.Join(args, ", "), strings.Join(importer.Formats(), ", "))
	}
	return nil
}

// prepare checks the flags, and finds where the traces go and how they are redacted.
func (im *importing) prepare() error {
	if name := im.options.Format; name != "" && !slices.Contains(importer.Formats(), name) {
		return fmt.Errorf("unknown format %q; use %s", name, strings.Join(importer.Formats(), ", "))
	}
	if im.name != "" && im.name != traceStem(im.name) {
		return fmt.Errorf("--name %q is no plain file name; use letters, digits, dots, dashes and underscores", im.name)
	}
	if im.out != "" && im.listing != (listing{}) {
		return errors.New("--out only writes traces, so the manifest would not get the failure, note or link; leave out one or the other")
	}
	if err := cmp.Or(im.listing.check(), im.readTools()); err != nil {
		return err
	}
	s, err := im.place()
	if err == nil {
		im.redactor = runner.Redactor(s, im.app.environ)
	}
	return err
}

// place sets the traces' folder, and returns the suite whose rules redact them, if there is one.
func (im *importing) place() (*suite.Suite, error) {
	if im.dir = im.out; im.out != "" {
		return im.app.loadIfAny()
	}
	im.manifest = im.app.manifestPath()
	im.dir = filepath.Join(filepath.Dir(im.manifest), "traces")
	return loadOrEmpty(im.manifest)
}

func (im *importing) readTools() error {
	if im.tools == "" {
		return nil
	}
	text, err := trace.ReadText(im.tools, 16<<20)
	if err != nil {
		return fmt.Errorf("--tools: %w", err)
	}
	if im.options.Tools, err = wire.ParseTools(text); err != nil {
		return fmt.Errorf("--tools: %s: %w", im.tools, err)
	}
	return nil
}

// enlist keeps of a trace what the manifest's entry needs: all of a failure, for
// its decisions, but nothing of a baseline whose tools others have shown already.
func (im *importing) enlist(path string, t *trace.Trace, r *trace.Redactor) {
	if im.out != "" {
		return
	}
	if !im.listing.failure && !im.namesNewTools(t) {
		t = &trace.Trace{}
	}
	im.unlisted = append(im.unlisted, listed{path: path, trace: r.Trace(t)})
}

func (im *importing) namesNewTools(t *trace.Trace) bool {
	if im.tooling == nil {
		im.tooling = map[[sha256.Size]byte]bool{}
	}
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
