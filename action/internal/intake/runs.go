package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
)

// read imports one source. An error means that no other source would fare better.
func (im *importing) read(ctx context.Context, from source) error {
	in := im.Stdin
	options := im.Options
	a := &account{source: "stdin"}
	if from.path != "-" {
		f, err := os.Open(from.path)
		if err != nil {
			im.refuse(fmt.Sprintf("%s: %v", from.path, pathCause(err)))
			return nil
		}
		defer f.Close()
		in = f
		options.Folder = os.DirFS(filepath.Dir(from.path))
		a.source = from.path
	}
	defer a.print(im.Console)
	return meanwhile(importer.Read(a.source, cancellable{ctx, in}, options), func(run importer.Run) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return im.take(from, run, a)
	})
}

// meanwhile passes each run to take while the next is being read, since the
// two cost about the same. It stops at take's first error.
func meanwhile(runs iter.Seq[importer.Run], take func(importer.Run) error) error {
	queue := make(chan importer.Run)
	outcome := make(chan error, 1)
	go func() {
		defer close(outcome)
		for run := range queue {
			if err := take(run); err != nil {
				outcome <- err
				return
			}
		}
	}()
	for run := range runs {
		select {
		case queue <- run:
		case err := <-outcome:
			return err
		}
	}
	close(queue)
	return <-outcome
}

// An encoded is a run that is ready to be written.
type encoded struct {
	source, path string
	// present says that the file holds this very trace already.
	present bool
	// notes are the importer's, redacted.
	notes []string
}

// take makes a trace of one run, or says why it gave none. An error ends the import.
func (im *importing) take(from source, run importer.Run, a *account) error {
	whollyUnknown := errors.Is(run.Err, importer.ErrUnknownFormat) && run.Where == a.source
	if from.found && (whollyUnknown || errors.Is(run.Err, importer.ErrIsTrace)) {
		im.Console.Notef("%s: skipped: it is no export", a.source)
		return nil
	}
	if askedFor := run.Only || im.Options.IDs != nil; errors.Is(run.Err, importer.ErrNoAgent) && !askedFor {
		a.others++
		return nil
	}
	redactor := im.Redactor.Clone()
	for _, header := range run.Headers {
		redactor.LearnHeader(header)
	}
	if run.Err != nil {
		im.refuseRun(run, run.Err, redactor)
		return nil
	}
	path := filepath.Join(im.Dir, traceName(from.stem, run))
	encode := func() (encoded, []byte, bool) { return im.encode(run, a.source, path, redactor) }
	if im.selection != nil {
		return im.selection.offer(path, run.Trace, encode)
	}
	ready, data, ok := encode()
	if !ok {
		return nil
	}
	return im.place(ready, run.Trace, data, redactor, a)
}

// encode returns a run's file form. If it has none, or path is taken, it refuses the run and returns false.
func (im *importing) encode(run importer.Run, source, path string, r *trace.Redactor) (encoded, []byte, bool) {
	ready := encoded{source: source, path: path}
	data, err := trace.Encode(run.Trace, r)
	if err == nil {
		ready.present, err = im.occupant(path, data)
	}
	if err != nil {
		im.refuseRun(run, err, r)
		return ready, nil, false
	}
	for _, note := range run.Notes {
		ready.notes = append(ready.notes, r.Text(note))
	}
	return ready, data, true
}

// place writes the trace t, whose file form is data, and counts it.
func (im *importing) place(run encoded, t *trace.Trace, data []byte, r *trace.Redactor, a *account) error {
	if !run.present {
		if err := trace.ReplaceFile(run.path, data); err != nil {
			return err
		}
	}
	im.imported++
	im.enlist(run.path, t, r)
	a.add(run, t, r)
	return nil
}

func (im *importing) refuse(message string) {
	im.refused++
	im.Console.Notef("%s", message)
}

func (im *importing) refuseRun(run importer.Run, why error, r *trace.Redactor) {
	im.refuse(r.Text(fmt.Sprintf("%s: %v", runLabel(run), why)))
}

func runLabel(run importer.Run) string {
	switch {
	case run.Number == 0 || (run.Only && run.ID == ""):
		return run.Where
	case run.ID == "":
		return fmt.Sprintf("%s: run %d", run.Where, run.Number)
	}
	return fmt.Sprintf("%s: run %d (%.80s)", run.Where, run.Number, run.ID)
}

// occupant reports whether path holds this very trace, and fails where it holds something that must stay.
func (im *importing) occupant(path string, data []byte) (same bool, err error) {
	old, err := trace.ReadText(path, 512<<20)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), data):
		return true, nil
	case !bytes.HasPrefix(old, []byte(`{"type":"trace"`)):
		return false, fmt.Errorf("%s exists and is no trace; choose another --name or folder", path)
	case !im.Force:
		return false, fmt.Errorf("%s holds a different trace; choose another --name, or replace it with --force", path)
	}
	return false, nil
}
