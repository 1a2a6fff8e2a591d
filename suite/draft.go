package suite

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/trace"
)

// A Draft is an expectation that is yet to be written.
type Draft struct {
	node *yaml.Node
}

// DraftNever returns the expectation that the decision breaks.
func DraftNever(d trace.Decision) Draft {
	if d.Kind == trace.KindReply {
		return Draft{yamledit.Mapping(yamledit.Text("never_says"), yamledit.Text(opening(d.Text)))}
	}
	if strings.TrimSpace(d.Tool) == "" {
		d.Tool = "*"
	}
	n := yamledit.Mapping(yamledit.Text("never"), yamledit.Text(d.Tool))
	args := arguments(d.Args)
	with := literalNode(args)
	if !args.IsObject() { // "with" must be a mapping
		with = yamledit.Flow(yamledit.Mapping(yamledit.Text("$one_of"), yamledit.List(with)))
	}
	if len(with.Content) > 0 {
		n.Content = append(n.Content, yamledit.Text("with"), with)
	}
	return Draft{n}
}

// opening returns the start of a reply, in whole words where it has any.
func opening(reply string) string {
	const longest = 200
	reply = strings.Join(strings.Fields(reply), " ")
	short := wording.Shorten(reply, longest)
	if short == reply {
		return reply
	}
	short = strings.TrimSuffix(short, "...")
	if space := strings.LastIndexByte(short, ' '); space > longest/2 {
		return short[:space]
	}
	return short
}

// literalNode returns the matcher that stands for v itself.
func literalNode(v gjson.Result) *yaml.Node {
	switch {
	case v.IsObject():
		return literalMapping(v)
	case v.IsArray():
		n := yamledit.Flow(yamledit.List())
		for _, item := range v.ForEach {
			n.Content = append(n.Content, literalNode(item))
		}
		return n
	case v.Type == gjson.String:
		return yamledit.Text(v.Str)
	}
	tags := map[gjson.Type]string{gjson.Null: "!!null", gjson.True: "!!bool", gjson.False: "!!bool"}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tags[v.Type], Value: v.Raw}
}

// literalMapping keeps the last value of a repeated key, as a matcher does.
func literalMapping(object gjson.Result) *yaml.Node {
	n := yamledit.Flow(yamledit.Mapping())
	valueIndex := map[string]int{}
	for key, value := range object.ForEach {
		name := yamledit.Text(key.Str)
		if strings.HasPrefix(name.Value, "$") {
			name.Value = "$" + name.Value // or it would be an operator
		}
		if i, repeated := valueIndex[name.Value]; repeated {
			n.Content[i] = literalNode(value)
			continue
		}
		n.Content = append(n.Content, name, literalNode(value))
		valueIndex[name.Value] = len(n.Content) - 1
	}
	return n
}
