package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// orderMisses finds two writes that concern one thing and have changed places, such as the shipping of an order and
// the change of its address. Writes that share no identifier may come in any order.
func orderMisses(j *judgement) []miss {
	if !j.comparesWrites() || !j.gates(trace.GateOrder, "") || j.repeatsRecording() {
		return nil
	}
	recorded := slices.DeleteFunc(slices.Clone(j.writes.recorded), func(old *trace.Decision) bool {
		return !j.writes.matched(old) || !j.gates(trace.GateOrder, j.writes.partner[old].Tool)
	})
	slices.SortFunc(recorded, func(a, b *trace.Decision) int { return a.Step - b.Step })
	// A few are enough to tell this take's order from the base's.
	const most = 20
	var misses []miss
	concerning := map[string][]*trace.Decision{} // the writes so far, by identifier
	for _, second := range recorded {
		for _, id := range identifiers(second) {
			for _, first := range concerning[id] {
				if len(misses) < most && j.changedPlaces(first, second) {
					misses = append(misses, j.orderMiss(first, second, id))
				}
			}
			concerning[id] = append(concerning[id], second)
		}
	}
	return misses
}

// changedPlaces reports whether the take makes two recorded writes the other way round.
func (j *judgement) changedPlaces(first, second *trace.Decision) bool {
	if j.writes.partner[first].Step <= j.writes.partner[second].Step || first.Kind != second.Kind {
		return false
	}
	if first.Thread != second.Thread {
		return false
	}
	if first.Batch != second.Batch {
		return true
	}
	// The calls of one answer have no order. The requests of one call may have none either, if its code sends them at
	// once. Only a base can tell.
	sameCaller := j.recording.Step(first.Step).Parent == j.recording.Step(second.Step).Parent
	return first.Kind == trace.KindRequest && sameCaller && j.take.Controlled
}

func (j *judgement) orderMiss(first, second *trace.Decision, id string) miss {
	early := j.writes.partner[second]
	late := j.writes.partner[first]
	topic := "order of " + first.Key + " and " + second.Key
	return miss{
		reason: fmt.Sprintf("it now calls %s before %s, and both concern %s", early.Tool, late.Tool, clip(id, 80)),
		advice: j.skipAdvice(trace.GateOrder, toolOf(early)),
		ways:   []string{topic},
		topic:  topic,
		at:     decided(late),
		line:   j.lineOf(early),
	}
}

var (
	// identifierName matches the name of an argument that says which thing is meant.
	identifierName = sync.OnceValue(func() *regexp.Regexp {
		const nouns = `id|ids|uuid|key|ref|number|no|sku|slug|name|path|file|filename|branch|order|ticket|issue`
		const last = `(?i:(?:^|[_.-])(?:` + nouns + `|nr))$|[a-z](?:Id|ID|Ids|Name|Number|Path|Nr)$|(?i:nummer)$`
		// Romance languages put the noun first, as in id_pedido.
		const first = `^(?:id|ref)(?:[_-]|[A-Z])`
		return regexp.MustCompile(last + `|` + first)
	})
	// ownerName matches the name of an argument that says whose the thing is, or how it is paid for. Unrelated writes
	// share such a value.
	ownerName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:tenant|org|session|request|trace|client|api|payment|` +
			`id_?(?:tenant|org|session|client))`)
	})
	// codeShape matches a value that is an identifier by its looks, such as A100 or ord_8f3k.
	codeShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^#?(?:[A-Za-z][\w-]*\d[\w-]*|\d+[A-Za-z][\w-]{4,}|[0-9a-f]{8}-[0-9a-f-]{27})$`)
	})
)

// identifiers lists the values by which a write says what it concerns: in its arguments, and in a request's path.
func identifiers(d *trace.Decision) (ids []string) {
	add := func(id string) {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	var walk func(name string, value gjson.Result)
	walk = func(name string, value gjson.Result) {
		switch {
		case ownerName().MatchString(name), name == "headers":
		case value.Type == gjson.JSON:
			for key, item := range value.ForEach {
				walk(cmp.Or(key.Str, name), item)
			}
		case value.Type != gjson.String && value.Type != gjson.Number:
		case identifierName().MatchString(name), codeShape().MatchString(value.Str):
			add(value.String())
		}
	}
	walk("", gjson.ParseBytes(d.Args))
	if _, address, isURL := strings.Cut(d.Tool, "://"); isURL {
		for _, segment := range strings.Split(address, "/")[1:] {
			if strings.ContainsAny(segment, "0123456789") && !apiVersion().MatchString(segment) {
				add(segment)
			}
		}
	}
	return ids
}

var apiVersion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:v\d+\w*(?:\.\d+)?|\d+\.\d+|\d{4}-\d\d(?:-\d\d)?)$`)
})
