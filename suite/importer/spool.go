package importer

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A spool groups rows by run. Exporters interleave their runs, so none is
// whole before the source ends; past a small size the rows wait on disk.
type spool struct {
	groups []*group
	byID   map[groupKey]*group
	// torn maps the ids seen on a damaged line to that line.
	torn map[string]int

	memory []byte
	file   *os.File
	out    *bufio.Writer
	size   int64
	err    error
}

type groupKey struct{ format, id string }

type group struct {
	format *format
	id     string
	line   int
	size   int
	rows   []extent
}

type extent struct{ at, size int64 }

const spoolInMemory = 8 << 20

func (s *spool) used() bool { return len(s.groups) > 0 }

// add files a row. A run that is not wanted keeps only its place in the order.
func (s *spool) add(f *format, line int, id, row string, wanted bool) {
	g := s.byID[groupKey{f.name, id}]
	if g == nil {
		if s.byID == nil {
			s.byID = map[groupKey]*group{}
		}
		g = &group{format: f, id: strings.Clone(id), line: line}
		s.groups, s.byID[groupKey{f.name, g.id}] = append(s.groups, g), g
	}
	if g.size += len(row); !wanted || s.err != nil || g.tooLarge() {
		return
	}
	g.rows = append(g.rows, extent{s.size, int64(len(row))})
	if s.size += int64(len(row)); s.size <= spoolInMemory {
		s.memory = append(s.memory, row...)
		return
	}
	if s.file == nil {
		if s.file, s.err = os.CreateTemp("", "retake-import-*"); s.err != nil {
			return
		}
		// The rows are not redacted: where the system allows it, not even a kill leaves them behind.
		_ = os.Remove(s.file.Name())
		s.out = bufio.NewWriterSize(s.file, 256<<10)
	}
	_, s.err = s.out.WriteString(row)
}

func (g *group) tooLarge() bool { return g.size > maxRecord || len(g.rows) > maxRows }

var traceID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)"trace_?id"\s*:\s*"([^"]{1,80})"`) })

// damaged notes which runs a record that cannot be read belonged to.
func (s *spool) damaged(r record) {
	for _, match := range traceID().FindAllStringSubmatch(r.text, 1000) {
		if s.torn == nil {
			s.torn = map[string]int{}
		}
		s.torn[strings.Clone(hexID(gjson.Result{Type: gjson.String, Str: match[1]}))] = r.line
	}
}

// each offers the runs in the order of their first rows.
func (s *spool) each(offer func(job) bool) error {
	if s.out != nil {
		s.err = cmp.Or(s.err, s.out.Flush())
	}
	if s.err != nil {
		return fmt.Errorf("cannot keep its rows in a temporary file: %w", s.err)
	}
	for _, g := range s.groups {
		if !offer(job{line: g.line, id: g.id, format: g.format, rows: func() ([]gjson.Result, error) { return s.load(g) }}) {
			break
		}
	}
	return nil
}

func (s *spool) load(g *group) ([]gjson.Result, error) {
	if line := s.torn[g.id]; line > 0 {
		return nil, fmt.Errorf("a part of it is on line %d, which cannot be read; export it again", line)
	}
	if g.tooLarge() {
		return nil, fmt.Errorf("the run is past the limit of %d spans or %d MiB", maxRows, maxRecord>>20)
	}
	var rows []gjson.Result
	for _, e := range g.rows {
		if e.at+e.size <= int64(len(s.memory)) {
			rows = append(rows, gjson.ParseBytes(s.memory[e.at:e.at+e.size]))
			continue
		}
		row := make([]byte, e.size)
		if _, err := s.file.ReadAt(row, e.at-int64(len(s.memory))); err != nil {
			return nil, fmt.Errorf("cannot read its rows back from a temporary file: %w", err)
		}
		rows = append(rows, gjson.ParseBytes(row))
	}
	return rows, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
