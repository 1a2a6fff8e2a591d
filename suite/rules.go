package suite

import (
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
)

func callFields(effect *trace.Effect, ignore *[]string, nearest *bool) []field {
	return []field{
		bind("effect", effect, choice(trace.EffectWrite, trace.EffectRead, trace.EffectNone), "A write gates, a read is shown, and none is left out."),
		bind("ignore", ignore, several(text()), "Arguments that do not count, as dotted paths; * is any key."),
		bind("match", nearest, toggle("nearest", "exact"), "nearest answers a read outside the recording with the nearest recorded one."),
	}
}

func toolRule() shape[trace.ToolRule] {
	return mapping("a tool's rule", func(t *trace.ToolRule) []field {
		return append(callFields(&t.Effect, &t.Ignore, &t.Nearest),
			bind("result", &t.Result, choice("recorded", "computed"), "Which result the model gets where the agent's own tool gives another than the recording."),
			bind("unsealed", &t.Unsealed, toggle("allow", "refuse"), "allow lets this write run where the network cannot be sealed."),
		)
	}, nil)
}

func serviceRules() shape[[]trace.ServiceRule] {
	rules := namedBy("service", mapping("a service's rule", func(s *trace.ServiceRule) []field {
		return callFields(&s.Effect, &s.Ignore, &s.Nearest)
	}, nil))
	return shape[[]trace.ServiceRule]{func(r *reader, key string, n *yaml.Node) (list []trace.ServiceRule) {
		for _, rule := range rules.read(r, key, n) {
			if !parseService(rule.key.Value, &rule.value) {
				r.errorf(rule.key, `%s does not name a service; write "[METHOD ]host[:port][/path]", such as "POST api.shop.test/orders"`, quote(rule.key.Value))
			}
			list = append(list, rule.value)
		}
		return list
	}, rules.schema}
}

// parseService also takes a pasted URL, of which the scheme does not count.
func parseService(name string, rule *trace.ServiceRule) bool {
	words := strings.Fields(name)
	if len(words) == 2 && isMethod(words[0]) {
		rule.Method, words = strings.ToUpper(words[0]), words[1:]
	}
	if len(words) != 1 || strings.ContainsAny(words[0], "?#@") {
		return false
	}
	u, err := url.Parse("http://" + strings.TrimPrefix(strings.TrimPrefix(words[0], "https://"), "http://"))
	if err != nil {
		return false
	}
	rule.Host, rule.Path = strings.ToLower(u.Host), u.Path
	return u.Hostname() != "" && !strings.Contains(u.Host[1:], "*") && !strings.HasSuffix(u.Host, ":") && (u.Port() == "" || validPort(u.Port()))
}

func redaction() shape[trace.Redaction] {
	return mapping(`"redact"`, func(to *trace.Redaction) []field {
		return []field{
			bind("patterns", &to.Patterns, several(expression()), "Regular expressions to replace in all text: the first group, else the whole match."),
			bind("fields", &to.Fields, several(text()), "JSON and form fields whose values are replaced."),
			bind("keep", &to.Keep, several(text()), "Fields that the built-in rules leave alone."),
			bind("email", &to.Email, boolean(), "Replace e-mail addresses."),
			bind("phone", &to.Phone, boolean(), "Replace phone numbers."),
			bind("card", &to.Card, boolean(), "Replace payment card numbers."),
		}
	}, nil)
}
