package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
)

// read imports one source. An error means that no other source would fare better.
func (im *importing) read(ctx context.Context, source source) error {
	in, name := im.Stdin, "stdin"
	if source.path != "-" {
		f, err := os.Open(source.path)
		if err != nil {
			im.refuse(fmt.Sprintf("%s: %v", source.path, pathCause(err)))
			return nil
		}
		defer f.Close()
		in, name = f, source.path
	}
	account := account{source: name}
	defer account.print(im.Console)
	// Reading a run and writing one cost about the same, so the next is read meanwhile.
	runs, outcome := make(chan importer.Run), make(chan error, 1)
	go func() {
		defer close(outcome)
		for run := range runs {
			err := ctx.Err()
			if err == nil {
				err = im.write(source, run, &account)
			}
			if err != nil {
				outcome <- err
				return
			}
		}
	}()
	for run := range importer.Read(name, cancellable{ctx, in}, im.Options) {
		select {
		case runs <- run:
		case err := <-outcome:
			return err
		}
	}
	close(runs)
	return <-outcome
}

// write makes a trace of one run, or says why it gave none. An error ends the import.
func (im *importing) write(source source, run importer.Run, account *account) error {
	redactor := im.Redactor.Clone()
	for _, header := range run.Headers {
		redactor.LearnHeader(header)
	}
	if source.found && (errors.Is(run.Err, importer.ErrIsTrace) || errors.Is(run.Err, importer.ErrUnknownFormat) && run.Where == account.source) {
		im.Console.Notef("%s: skipped: it is no export", account.source)
		return nil
	}
	if errors.Is(run.Err, importer.ErrNoAgent) && !run.Only && im.Options.IDs == nil {
		account.others++
		return nil
	}
	path := filepath.Join(im.Dir, traceName(source.stem, run))
	data, err := []byte(nil), run.Err
	if err == nil {
		data, err = trace.Encode(run.Trace, redactor)
	}
	present := false
	if err == nil {
		present, err = im.occupant(path, data)
	}
	if err != nil {
		im.refuse(redactor.Text(fmt.Sprintf("%s: %v", runLabel(run), err)))
		return nil
	}
	if !present {
		if err := trace.ReplaceFile(path, data); err != nil {
			return err
		}
	}
	im.imported++
	im.enlist(path, run.Trace, redactor)
	account.add(path, run.Trace, present, redactor)
	return nil
}

func (im *importing) refuse(message string) {
	im.refused++
	im.Console.Notef("%s", message)
}

func runLabel(run importer.Run) string {
	switch {
	case run.Number == 0 || run.Only && run.ID == "":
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
