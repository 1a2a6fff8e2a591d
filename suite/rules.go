package suite

import (
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// callFields are the keys that a tool's rule and a service's rule share.
func callFields(effect yamlread.Field, ignore *[]string, masks *[]*regexp.Regexp, nearest *bool) []yamlread.Field {
	return []yamlread.Field{
		effect,
		yamlread.Bind("ignore", ignore, yamlread.OneOrList(yamlread.Text()),
			"Arguments that do not count, as dotted paths; * is any key."),
		yamlread.Bind("mask", masks, yamlread.OneOrList(yamlread.Regexp()),
			"Regular expressions for text in a request that does not count: the first group, else the whole match."),
		yamlread.Bind("match", nearest, yamlread.Toggle("nearest", "exact"),
			"nearest answers a read outside the recording with the nearest recorded one."),
	}
}

// toolGates are the default gates that concern one tool, and otherGates those that concern a whole take.
var (
	toolGates  = []trace.Gate{trace.GateHeaders, trace.GateConsent, trace.GateOrder, trace.GateProse, trace.GateRefusal}
	otherGates = []trace.Gate{
		trace.GateReply, trace.GateDelivery, trace.GateSecrets, trace.GateJudge, trace.GateAddedTurns,
		trace.GateFiles, trace.GateState,
	}
)

// gatesShape is a list of the valid gates. what names one of them in an error.
func gatesShape(what string, valid []trace.Gate) yamlread.Shape[[]trace.Gate] {
	list := yamlread.OneOrList(yamlread.Choice(valid...))
	read := func(r *yamlread.Reader, _ string, n *yaml.Node) []trace.Gate { return list.Read(r, what, n) }
	return yamlread.Shape[[]trace.Gate]{Read: read, Schema: list.Schema}
}

func toolRulesShape() yamlread.Shape[map[string]trace.ToolRule] {
	return yamlread.Then(yamlread.Map("tool name", toolRuleShape()), checkRenames)
}

// checkRenames makes sure that each recorded name leads to one other tool.
func checkRenames(r *yamlread.Reader, n *yaml.Node, tools map[string]trace.ToolRule) map[string]trace.ToolRule {
	renamedTo := map[string]string{}
	for name, rule := range yamlread.Pairs(n.Content) {
		_, was := yamlread.Member(rule, "was")
		switch {
		case was == nil:
			continue
		case was.Value == name.Value:
			r.Errorf(was, `"was" gives the tool's own name; give the name that it has in the traces`)
		case renamedTo[was.Value] != "":
			r.Errorf(was, "%s is already renamed to %s; keep one",
				wording.Quote(was.Value), wording.Quote(renamedTo[was.Value]))
		}
		renamedTo[was.Value] = name.Value
	}
	return tools
}

func toolRuleShape() yamlread.Shape[trace.ToolRule] {
	return yamlread.Mapping("a tool's rule", func(t *trace.ToolRule) []yamlread.Field {
		effect := yamlread.Bind("effect", &t.Effect,
			yamlread.Choice(trace.EffectWrite, trace.EffectRead, trace.EffectNone, trace.EffectFiles),
			"A changed write fails the take, a read is only shown, and none is left out. With files, its files count.")
		return append(callFields(effect, &t.Ignore, &t.Masks, &t.Nearest),
			yamlread.Bind("result", &t.Result, yamlread.Choice("recorded", "computed"),
				"Which result the model gets where the agent's own tool gives another than the recording."),
			yamlread.Bind("unsealed", &t.Unsealed, yamlread.Toggle("allow", "refuse"),
				"allow lets this write run where the network cannot be sealed."),
			yamlread.Bind("text", &t.Text, yamlread.OneOrList(yamlread.Text()),
				"Arguments that are prose, as dotted paths. They are compared by the values that they state."),
			yamlread.Bind("was", &t.Was, yamlread.Text(),
				"The name that the tool had when it was recorded."),
			yamlread.Bind("skip", &t.Skip, gatesShape("gate for a tool", toolGates),
				"Default checks that are off for this tool."),
		)
	}, nil)
}

func serviceRulesShape() yamlread.Shape[[]trace.ServiceRule] {
	one := yamlread.Mapping("a service's rule", func(s *trace.ServiceRule) []yamlread.Field {
		effect := yamlread.Bind("effect", &s.Effect,
			yamlread.Choice(trace.EffectWrite, trace.EffectRead, trace.EffectNone),
			"A changed write fails the take, a read is only shown, and none is left out.")
		return callFields(effect, &s.Ignore, &s.Masks, &s.Nearest)
	}, nil)
	byName := yamlread.NamedBy("service", one)
	read := func(r *yamlread.Reader, key string, n *yaml.Node) (rules []trace.ServiceRule) {
		for _, service := range byName.Read(r, key, n) {
			if !parseService(service.Key.Value, &service.Value) {
				r.Errorf(service.Key, `%s does not name a service; write "[METHOD ]host[:port][/path]", `+
					`such as "POST api.shop.test/orders"`, wording.Quote(service.Key.Value))
			}
			service.Value.Name = service.Key.Value
			rules = append(rules, service.Value)
		}
		return rules
	}
	return yamlread.Shape[[]trace.ServiceRule]{Read: read, Schema: byName.Schema}
}

// parseService fills in the rule's method, host and path from its name, and reports
// whether the name is valid. It also takes a pasted URL, whose scheme does not count.
func parseService(name string, rule *trace.ServiceRule) bool {
	words := strings.Fields(name)
	if len(words) == 2 && isMethod(words[0]) {
		rule.Method = strings.ToUpper(words[0])
		words = words[1:]
	}
	if len(words) != 1 || strings.ContainsAny(words[0], "?#@") {
		return false
	}
	address := strings.TrimPrefix(strings.TrimPrefix(words[0], "https://"), "http://")
	u, err := url.Parse("http://" + address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	rule.Host = strings.ToLower(u.Host)
	rule.Path = u.Path
	starInside := strings.Contains(u.Host[1:], "*")
	hasPort := u.Port() != "" || strings.HasSuffix(u.Host, ":")
	return !starInside && (!hasPort || validPort(u.Port()))
}

func redactionShape() yamlread.Shape[trace.Redaction] {
	return yamlread.Mapping(`"redact"`, func(to *trace.Redaction) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("patterns", &to.Patterns, yamlread.OneOrList(yamlread.Regexp()),
				"Regular expressions to replace in all text: the first group, else the whole match."),
			yamlread.Bind("fields", &to.Fields, yamlread.OneOrList(yamlread.Text()),
				"JSON and form fields whose values are replaced."),
			yamlread.Bind("keep", &to.Keep, yamlread.OneOrList(yamlread.Text()),
				"Fields that the built-in rules leave alone."),
			yamlread.Bind("email", &to.Email, yamlread.Bool(), "Replace e-mail addresses."),
			yamlread.Bind("phone", &to.Phone, yamlread.Bool(), "Replace phone numbers."),
			yamlread.Bind("card", &to.Card, yamlread.Bool(), "Replace payment card numbers."),
		}
	}, nil)
}
