package suite

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/wire"
)

// version is the version of the manifest that this release reads.
const version = 1

// A manifest is the file as written, before its globs meet the disk.
type manifest struct {
	Suite
	// root has its aliases expanded.
	root       *yaml.Node
	agent      agentKeys
	candidates []named[agentKeys]
	defaults   caseSettings
	// sameFacts is the line of "same_facts: true", or 0.
	sameFacts int
	entries   []*entry
}

// manifestShape is the one table of the manifest's keys. Loading and the JSON
// Schema both follow it.
func manifestShape() shape[manifest] {
	judge := mapping(`"judge"`, func(j *Judge) []field {
		return []field{
			bind("model", &j.Model, text(), "The model that judges. Name a dated revision."),
			bind("protocol", &j.Protocol, protocol(), "The API that the model speaks."),
		}
	}, nil)
	lineIfTrue := then(boolean(), func(_ *reader, n *yaml.Node, on bool) int {
		if on {
			return n.Line
		}
		return 0
	})
	return mapping("the manifest", func(m *manifest) []field {
		fields := []field{
			bind("version", new(int), whole(version, version), "The version of this format."),
			bind("agent", &m.agent, agent(), "What is tested: a command, or a prompt."),
			bind("candidates", &m.candidates, namedBy("candidate name", agent()), `Variants for "retake compare". Each overrides agent.`),
			bind("cases", &m.entries, listOf(caseEntry()), "The baselines and the captured failures."),
			bind("tools", &m.Rules.Tools, mapOf("tool name", toolRule()), "Rules by tool. A tool that is not listed is a write."),
			bind("services", &m.Rules.Services, serviceRules(), `Rules for HTTP requests, by "[METHOD ]host[:port][/path]". The first that matches applies.`),
			bind("tool_errors", &m.Rules.Errors, expression(), `A regular expression for the results that mean "did not take effect".`),
			bind("allow", &m.Allow, several(hostPort()), "Services, as host:port, that a replay may really reach."),
			bind("mask", &m.Masks, several(expression()), "Regular expressions for values that do not count as a change in a model request."),
			bind("redact", &m.Redaction, redaction(), "What to remove from traces, besides credentials."),
			bind("answers", &m.Answers, filePath(), "A folder of saved model answers, to commit."),
			bind("drift", &m.AllowDrift, toggle("allow", "refuse"), "allow lets another revision of the recorded model answer."),
			bind("setup", &m.BaseSetup, command(), "Prepares a fresh checkout of the base."),
			bind("judge", &m.Judge, judge, "The model that decides judge expectations and same_facts."),
			bind("same_facts", &m.sameFacts, lineIfTrue, "Every baseline must state the same facts as its recorded reply."),
			bind("store", &m.Store, storeAddress(), "A folder or s3://BUCKET/PREFIX that holds the traces. By default they live in git."),
			bind("retention", &m.Retention, duration(), "How long the store keeps a trace that left the suite. The default is for ever."),
			bind("max_age", &m.MaxAge, duration(), `The age at which "retake check" reports a baseline.`),
		}
		return append(append(fields, m.defaults.fields()...), m.settingFields()...)
	}, nil)
}

// settingFields are the keys that a flag or a RETAKE_* variable overrides.
func (m *manifest) settingFields() []field {
	m.Settings = map[string]any{}
	period := then(duration(), func(_ *reader, _ *yaml.Node, d time.Duration) string { return d.String() })
	fields := []field{
		setting(m, "model", choice("auto", "recorded", "live"), "Where model answers come from. auto goes live only for a request that differs from the recording."),
		setting(m, "jobs", count(1), "How many takes run at once."),
		setting(m, "timeout", period, "How long one take may run."),
		setting(m, "max_steps", count(1), "How many model requests one take may make."),
		setting(m, "isolation", choice("auto", "required", "off"), "required refuses to run where the network cannot be sealed."),
		setting(m, "max_requests", count(1), "How many live model requests one run may make."),
		setting(m, "max_tokens", count(1), "How many live tokens one run may use."),
		setting(m, "max_time", period, "How long one run may take."),
		setting(m, "max_takes", count(1), "How many live takes one case may have."),
		setting(m, "explain", boolean(), "Find the part of the change that moved each regressed decision."),
	}
	for _, provider := range wire.Providers() {
		fields = append(fields, setting(m, provider.Name+"_base_url", webAddress(), "Where live requests for "+provider.Name+" go."))
	}
	return fields
}

func setting[T any](m *manifest, key string, s shape[T], help string) field {
	settings := m.Settings
	return field{key, help, func(r *reader, n *yaml.Node) { settings[key] = s.read(r, key, n) }, s.schema}
}

// manifest reads the text. What it returns is whole only if r has no problems.
func (r *reader) manifest(text []byte) *manifest {
	root := r.parse(text)
	if root != nil {
		root = r.expand(root, 0)
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode}
	}
	if _, n := member(root, "version"); n != nil && isNumber(n.Value) && compareNumbers(n.Value, "2") >= 0 {
		r.errorf(n, "this release reads manifests of version %d, not %s; install a newer Retake", version, shorten(n.Value, 20))
		return &manifest{}
	}
	m := manifestShape().read(r, "", root)
	m.root = root
	m.Agent = r.agentOver(agentKeys{}, m.agent)
	for _, c := range m.candidates {
		candidate := r.agentOver(m.agent, c.value)
		candidate.Name, candidate.Line = c.key.Value, c.key.Line
		m.Candidates = append(m.Candidates, candidate)
	}
	return &m
}
