// Package importer turns other tools' exports into traces. What a source does
// not hold is named in the trace, and never guessed.
//
// A source sorts a file's records into runs. Each format has a file,
// format_NAME.go, that hands a run to the builder in one of three forms: a
// dialogue, which says each message once; a tracer's spans; or HTTP exchanges.
// The audit then searches the run's own JSON for whatever was not read.
package importer

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/http"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The limits on a run; docs/limits.md lists them.
const (
	maxRecord    = 256 << 20 // bytes in one JSON value or one run
	maxMessages  = 10_000    // in one conversation
	maxRows      = 100_000   // spans, exchanges or lines in one run
	maxStrangers = 100       // records that nothing reads, before a source is given up
)

// Options say how to read a source.
type Options struct {
	// Format is one of Formats, or empty to detect it.
	Format string
	// IDs, if any, keeps only the runs whose id starts with one of them.
	IDs []string
	// Model and Tools stand in where the source names no model or holds no definitions.
	Model string
	Tools []wire.Tool
	// Folder, if set, is the folder that holds the source. Claude Code keeps
	// the logs of a session's sub-agents there, in files of their own.
	Folder fs.FS
}

// A Run is one run of a source: a trace, or the reason why there is none.
type Run struct {
	// Where is the source's name, and the line on which the run begins.
	Where string
	// Number is its place in the source, from 1, or 0 for a fault that belongs
	// to no run. Only says that the source has no other run.
	Number int
	Only   bool
	// ID is what the source calls the run, if anything.
	ID string

	// Trace is not redacted yet. Headers are the HTTP headers that it leaves
	// out, for a redactor to learn their credentials.
	Trace   *trace.Trace
	Headers []http.Header
	// Notes name what the source holds and the trace does not, where no
	// decision is lost by that. They are not redacted.
	Notes []string
	Err   error
}

// ErrUnknownFormat says that nothing in a source is in a known format.
var ErrUnknownFormat = errors.New("not a format that Retake imports")

// ErrIsTrace says that a source is a Retake trace already.
var ErrIsTrace = errors.New("this is a Retake trace already; list it in the manifest as it is")

// ErrNoAgent says that a trace is of something else, such as a health check.
var ErrNoAgent = errors.New("none of its spans is a model request or a tool call")

// Read yields the runs of a source in order, holding one at a time. The source
// may be gzipped, and in UTF-8 or UTF-16. A bad run does not end the sequence.
func Read(name string, in io.Reader, o Options) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		s := source{name: name, options: o, yield: yield}
		defer s.spool.close()
		if err := s.read(in); err != nil {
			s.emit(job{err: err, stray: true})
		}
		s.release(s.runs == 1)
	}
}
