package importer

import (
	"bufio"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// A spool groups rows by run. Exporters interleave their runs, so none is
// whole before the source ends; past a small size the rows wait on disk.
type spool struct {
	groups []*group
	byID   map[groupKey]*group
	// torn maps the ids seen on a damaged line to that line.
	torn map[string]int

	// The rows stand end to end: the first in memory, and the rest in file.
	memory []byte
	file   *records.TempFile
	out    *bufio.Writer
	size   int64
	err    error
}

type groupKey struct{ format, id string }

// A group is the rows of one run.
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
func (s *spool) add(f *format, line int, id, text string, wanted bool) {
	g := s.byID[groupKey{f.name, id}]
	if g == nil {
		if s.byID == nil {
			s.byID = map[groupKey]*group{}
		}
		g = &group{format: f, id: strings.Clone(id), line: line}
		s.groups = append(s.groups, g)
		s.byID[groupKey{f.name, g.id}] = g
	}
	g.size += len(text)
	if wanted && s.err == nil && !g.tooLarge() {
		g.rows = append(g.rows, extent{s.size, int64(len(text))})
		s.err = s.write(text)
	}
}

func (s *spool) write(text string) error {
	s.size += int64(len(text))
	if s.size <= spoolInMemory {
		s.memory = append(s.memory, text...)
		return nil
	}
	if s.file == nil {
		file, err := records.NewTempFile()
		if err != nil {
			return err
		}
		s.file = file
		s.out = bufio.NewWriterSize(file, 256<<10)
	}
	_, err := s.out.WriteString(text)
	return err
}

func (g *group) tooLarge() bool { return g.size > maxRecord || len(g.rows) > maxRows }

var traceID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)"trace_?id"\s*:\s*"([^"]{1,80})"`)
})

// damaged notes which runs a record that cannot be read belonged to.
func (s *spool) damaged(r records.Record) {
	for _, match := range traceID().FindAllStringSubmatch(r.Text, 1000) {
		if s.torn == nil {
			s.torn = map[string]int{}
		}
		s.torn[strings.Clone(hexID(match[1]))] = r.Line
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
		load := func() ([]row, error) { return s.load(g) }
		if !offer(job{line: g.line, id: g.id, format: g.format, rows: load}) {
			break
		}
	}
	return nil
}

func (s *spool) load(g *group) ([]row, error) {
	if line := s.torn[g.id]; line > 0 {
		return nil, fmt.Errorf("a part of it is on line %d, which cannot be read; export it again", line)
	}
	if g.tooLarge() {
		return nil, fmt.Errorf("the run is past the limit of %d spans or %d MiB", maxRows, maxRecord>>20)
	}
	var rows []row
	for i, e := range g.rows {
		text, err := s.bytesAt(e)
		if err != nil {
			return nil, fmt.Errorf("cannot read its rows back from a temporary file: %w", err)
		}
		rows = append(rows, row{gjson.ParseBytes(text), fmt.Sprintf("row %d", i+1)})
	}
	return rows, nil
}

func (s *spool) bytesAt(e extent) ([]byte, error) {
	inMemory := int64(len(s.memory))
	if e.at+e.size <= inMemory {
		return s.memory[e.at : e.at+e.size], nil
	}
	text := make([]byte, e.size)
	_, err := s.file.ReadAt(text, e.at-inMemory)
	return text, err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Discard()
	}
}
