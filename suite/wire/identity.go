package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// Shared counts the parts of history, after the instructions, with which both
// conversations start, and says how many each has.
func (c *Conversation) Shared(d *Conversation) (shared, inC, inD int) {
	a := c.marks()
	b := d.marks()
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared, len(a), len(b)
}

// Equal reports whether a model would see the same in both: the same model,
// parameters, tools, instructions and history, known fields or not. Call ids,
// the order of parallel results and the spelling of JSON do not count.
func (c *Conversation) Equal(d *Conversation) bool {
	a := c.Request
	b := d.Request
	if c.Protocol != d.Protocol || a.Model != b.Model || len(a.Messages) != len(b.Messages) {
		return false
	}
	if !c.Protocol.sameParams(a.Params, b.Params) {
		return false
	}
	if !sameJSON(a.Instructions, b.Instructions) || !sameJSON(a.Tools, b.Tools) {
		return false
	}
	if trace.CommonPrefix(a.Messages, b.Messages) == len(a.Messages) {
		return true
	}
	return slices.Equal(c.leadMarks(), d.leadMarks()) && slices.Equal(c.marks(), d.marks())
}
func (p *Protocol) sameParams(a, b trace.JSON) bool {
	essential := func(params trace.JSON) trace.JSON {
		return except(gjson.ParseBytes(params), p.fields.incidental...).OrNil()
	}
	return sameJSON(a, b) || sameJSON(essential(a), essential(b))
}

func sameJSON(a, b trace.JSON) bool {
	return bytes.Equal(a, b) || bytes.Equal(trace.Canonical(a), trace.Canonical(b))
}

// Digest is the same for two conversations when they are Equal and have the same
// incidental parameters, such as a service tier. Saved answers are filed under
// it, so it must stay the same from release to release.
func (c *Conversation) Digest() string {
	r := c.Request
	fields := []string{c.Protocol.Name, r.Model, canonical(r.Params), canonical(r.Instructions), canonical(r.Tools)}
	for _, mark := range slices.Concat(c.leadMarks(), c.marks()) {
		fields = append(fields, string(mark[:]))
	}
	sum := hash(fields...)
	return hex.EncodeToString(sum[:])
}

func (c *Conversation) leadMarks() []digest {
	var marks []digest
	for _, it := range c.items[:c.lead()] {
		marks = append(marks, it.digests()...)
	}
	return marks
}

func (c *Conversation) marks() []digest { return c.marked.get(c.computeMarks) }

// computeMarks identifies the history after the instructions, part by part.
// Parallel results stand in the order of their calls.
func (c *Conversation) computeMarks() []digest {
	pairs := c.pairsByPlace()
	type result struct {
		order int
		mark  digest
	}
	var marks []digest
	var results []result
	flush := func() {
		slices.SortStableFunc(results, func(a, b result) int { return a.order - b.order })
		for _, r := range results {
			marks = append(marks, hash(string(r.mark[:]), string(rune(r.order&0x7fff))))
		}
		results = results[:0]
	}
	for m := c.lead(); m < len(c.items); m++ {
		for i, mark := range c.items[m].digests() {
			if pair, ok := pairs[place{m, i}]; ok {
				// A result may repeat its call's tool or not, but another name is a change.
				name := cmp.Or(c.items[m].message().Parts[i].Call.Tool, pair.Call.Tool)
				results = append(results, result{pair.order, hash(string(mark[:]), name)})
				continue
			}
			flush()
			marks = append(marks, mark)
		}
	}
	flush()
	return marks
}

type digest = [sha256.Size]byte

// digests identifies each part, and leaves out call ids.
func (m Message) digests() []digest {
	parts := m.Parts
	if len(parts) == 0 {
		parts = []Part{{}}
	}
	var all []digest
	for i, part := range parts {
		kind := string(rune('0' + part.Kind))
		fields := []string{string(m.Role), canonical(m.rest), canonical(part.rest), part.Text, kind}
		switch part.Kind {
		case PartCall:
			fields = append(fields, part.Call.Tool, canonical(part.Call.Args))
		case PartResult:
			fields = append(fields, canonical(part.Call.Result.Content))
			if part.Call.Result.Error {
				fields = append(fields, "error")
			}
		}
		if i == 0 && part.Kind != PartResult {
			fields = append(fields, "first")
		}
		all = append(all, hash(fields...))
	}
	return all
}

func canonical(raw trace.JSON) string { return rawjson.View(trace.Canonical(raw)) }

// hash puts each field's length before it, so that no two lists of fields run together alike.
func hash(fields ...string) digest {
	var data []byte
	for _, field := range fields {
		data = binary.LittleEndian.AppendUint32(data, uint32(len(field)))
		data = append(data, field...)
	}
	return sha256.Sum256(data)
}

// Labelled returns r with the labels of its run among its parameters, and
// reports whether t has any. Older saved answers are filed under that request.
func (p *Protocol) Labelled(r trace.Request, t Transport) (trace.Request, bool) {
	var labels object
	for _, name := range p.fields.incidental {
		labels = labels.Copy(name, inPlace(t.Fields))
	}
	if labels == nil {
		return r, false
	}
	r.Params = labels.Merge(r.Params).JSON()
	return r, true
}
