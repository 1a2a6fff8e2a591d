// Package importer turns other tools' exports into traces, a file per format.
// What a source does not hold is named in the trace, and never guessed.
package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The limits; docs/importing.md lists them.
const (
	maxRecord      = 256 << 20 // bytes in one JSON value or one run
	maxMessages    = 10_000    // in one conversation
	maxRows        = 100_000   // spans or exchanges in one run
	maxInflation   = 500       // times that gzip may grow, past freeInflated bytes
	freeInflated   = 64 << 20
	maxYAML        = 32 << 20
	maxYAMLDepth   = 200
	maxAliasGrowth = 20  // times that aliases may multiply a cassette
	maxStrangers   = 100 // records that nothing reads, before a source is given up
)

// A format is one kind of export.
type format struct {
	name string
	// claims reports whether a record is in this format.
	claims func(v gjson.Result) bool
	// split, if set, cuts a record into rows, each with the id of its run: a
	// run's rows may be anywhere in the source. Otherwise a record is a run.
	split func(v gjson.Result, add func(id, row string))
	// id returns the id of a record that is a run, if it has one.
	id func(v gjson.Result) string
	// read builds a run from its rows.
	read func(b *builder, rows []gjson.Result) error
}

// formats is the one table of formats, in the order in which they are tried.
func formats() []*format {
	return []*format{
		{name: "vcr", claims: isCassette, read: readCassette},
		{name: "har", claims: isHAR, read: readHAR},
		{name: "atif", claims: isATIF, id: atifID, read: readATIF},
		{name: "langsmith", claims: isLangSmith, split: splitLangSmith, read: readLangSmith},
		{name: "otel", claims: isOTel, split: splitOTel, read: readOTel},
		{name: "langfuse", claims: isLangfuse, split: splitLangfuse, read: readLangfuse},
		{name: "messages", claims: isMessageList, id: messageListID, read: readMessageList},
	}
}

// Formats lists the names that Options.Format takes.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

// Options say how to read a source.
type Options struct {
	// Format is one of Formats, or empty to detect it.
	Format string
	// IDs, if any, keeps only the runs whose id starts with one of them.
	IDs []string
	// Model and Tools stand in where the source names no model or holds no definitions.
	Model string
	Tools []wire.Tool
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
	Err     error
}

// ErrUnknownFormat says that nothing in a source is in a known format.
var ErrUnknownFormat = errors.New("not a format that Retake imports")

// ErrIsTrace says that a source is a Retake trace already.
var ErrIsTrace = errors.New("this is a Retake trace already; list it in the manifest as it is")

// Read yields the runs of a source in order, holding one at a time. The source
// may be gzipped, and in UTF-8 or UTF-16. A bad run does not end the sequence.
func Read(name string, in io.Reader, o Options) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		s := source{name: name, options: o, formats: formats(), yield: yield}
		defer s.spool.close()
		if err := s.read(in); err != nil {
			s.emit(job{err: err, stray: true})
		}
		s.flush(true)
	}
}

func (s *source) read(in io.Reader) error {
	if name := s.options.Format; name != "" {
		if s.formats = slices.DeleteFunc(s.formats, func(f *format) bool { return f.name != name }); len(s.formats) == 0 {
			return fmt.Errorf("unknown format %q; use %s", name, strings.Join(Formats(), ", "))
		}
	}
	text, err := open(in)
	if err != nil {
		return err
	}
	head, _ := text.Peek(text.Size())
	if bytes.HasPrefix(head, []byte(`{"type":"trace","version":`)) {
		return ErrIsTrace
	}
	if start := bytes.TrimSpace(head); !bytes.HasPrefix(start, []byte("{")) && cassetteHead().Match(head) {
		cassette, err := readYAML(text)
		if err == nil && !s.take(0, gjson.Parse(cassette), 0) {
			err = s.unknown()
		}
		return err
	}
	return s.scan(&scanner{in: text, line: 1, limit: maxRecord})
}

// open undoes gzip and the text's encoding.
func open(in io.Reader) (*bufio.Reader, error) {
	packed := &counter{Reader: in}
	raw := bufio.NewReaderSize(packed, 64<<10)
	in = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
		in = &counter{Reader: unzipped, packed: packed}
	}
	return bufio.NewReaderSize(trace.TextReader(in), 64<<10), nil
}

// A counter counts what it reads, and stops what outgrows its packed form.
// An error is kept, since a look ahead would otherwise swallow it.
type counter struct {
	io.Reader
	n      int64
	packed *counter
	err    error
}

func (c *counter) Read(p []byte) (n int, err error) {
	if c.packed != nil && c.n > freeInflated+maxInflation*c.packed.n {
		return 0, fmt.Errorf("it unpacks to more than %d times its size; unpack it yourself if that is right", maxInflation)
	}
	if c.err == nil {
		n, c.err = c.Reader.Read(p)
		c.n += int64(n)
	}
	return n, c.err
}
