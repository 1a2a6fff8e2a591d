package suite

import (
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/jsonnum"
	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/wire"
)

// version is the version of the manifest that this release reads.
const version = 1

// defaultMinJudged applies if the manifest has no "min_judged".
const defaultMinJudged = 0.5

// maxManifest is the size limit of a manifest, in bytes.
const maxManifest = 4 << 20

// A manifest is the file as written, before its globs meet the disk.
type manifest struct {
	Suite
	// root has its aliases expanded.
	root       *yaml.Node
	agent      agentKeys
	candidates []yamlread.Named[agentKeys]
	defaults   caseSettings
	// sameFactsLine is the line of "same_facts: true", or 0.
	sameFactsLine int
	entries       []*entry
}

// readManifest reads the text. What it returns is whole only if r has no problems.
func readManifest(r *yamlread.Reader, text []byte) *manifest {
	root := r.Parse(text)
	if root != nil {
		root = r.Expand(root)
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode}
	}
	if _, n := yamlread.Member(root, "version"); n != nil && isNewerVersion(n.Value) {
		r.Errorf(n, "this release reads manifests of version %d, not %s; install a newer Retake",
			version, wording.Shorten(n.Value, 20))
		return &manifest{}
	}
	m := manifestShape().Read(r, "", root)
	m.root = root
	m.Rules.Skip = m.defaults.skip
	if m.defaults.workspace != nil {
		m.Workspace = *m.defaults.workspace
		m.NoWorkspace = m.Workspace == ""
	}
	if !yamlread.Has(root, "min_judged") {
		m.MinJudged = defaultMinJudged
	}
	m.Agent = resolveAgent(r, agentKeys{}, m.agent)
	for _, c := range m.candidates {
		candidate := resolveAgent(r, m.agent, c.Value)
		candidate.Name = c.Key.Value
		candidate.Line = c.Key.Line
		m.Candidates = append(m.Candidates, candidate)
	}
	return &m
}

func isNewerVersion(text string) bool {
	return jsonnum.Valid(text) && jsonnum.Compare(text, strconv.Itoa(version+1)) >= 0
}

// manifestShape is the one table of the manifest's keys. Loading and the JSON Schema both follow it.
func manifestShape() yamlread.Shape[manifest] {
	return yamlread.Mapping("the manifest", func(m *manifest) []yamlread.Field {
		return slices.Concat(m.suiteFields(), m.workspaceFields(), m.defaults.fields(), m.settingFields())
	}, nil)
}

func (m *manifest) suiteFields() []yamlread.Field {
	lineIfTrue := yamlread.Then(yamlread.Bool(), func(_ *yamlread.Reader, n *yaml.Node, on bool) int {
		if on {
			return n.Line
		}
		return 0
	})
	share := yamlread.Float("a number from 0 to 1, such as 0.5",
		yamlread.Schema{"minimum": 0, "maximum": 1}, func(f float64) bool { return f >= 0 && f <= 1 })
	factor := yamlread.Float("a number from 1, such as 3",
		yamlread.Schema{"minimum": 1}, func(f float64) bool { return f >= 1 })
	return []yamlread.Field{
		yamlread.Bind("version", new(int), yamlread.Int(version, version),
			"The version of this format."),
		yamlread.Bind("agent", &m.agent, agentShape(),
			"What is tested: a command, or a prompt."),
		yamlread.Bind("candidates", &m.candidates, yamlread.NamedBy("candidate name", agentShape()),
			`Variants for "retake compare". Each overrides agent.`),
		yamlread.Bind("cases", &m.entries, yamlread.List(entryShape()),
			"The baselines and the captured failures."),
		yamlread.Bind("tools", &m.Rules.Tools, toolRulesShape(),
			"Rules by tool. A tool that is not listed is a write."),
		yamlread.Bind("services", &m.Rules.Services, serviceRulesShape(),
			`Rules for HTTP requests, by "[METHOD ]host[:port][/path]". The first that matches applies.`),
		yamlread.Bind("tool_errors", &m.Rules.Errors, yamlread.Regexp(),
			`A regular expression for the results that mean "did not take effect".`),
		yamlread.Bind("allow", &m.Allow, yamlread.OneOrList(hostPortShape()),
			"Services, as host:port, that a replay may really reach."),
		yamlread.Bind("mask", &m.Masks, yamlread.OneOrList(yamlread.Regexp()),
			"Regular expressions for values that do not count as a change in a model request."),
		yamlread.Bind("redact", &m.Redaction, redactionShape(),
			"What to remove from traces, besides credentials."),
		yamlread.Bind("answers", &m.Answers, filePathShape(),
			"A folder of saved model answers, to commit."),
		yamlread.Bind("drift", &m.AllowDrift, yamlread.Toggle("allow", "refuse"),
			"allow lets another revision of the recorded model answer."),
		yamlread.Bind("setup", &m.BaseSetup, commandShape(),
			"Prepares a fresh checkout of the base."),
		yamlread.Bind("judge", &m.Judge, judgeShape(),
			"The model that decides judge expectations and same_facts."),
		yamlread.Bind("same_facts", &m.sameFactsLine, lineIfTrue,
			"Every baseline must state the same facts as its recorded reply."),
		yamlread.Bind("min_judged", &m.MinJudged, share,
			"The share of the cases that a run must judge, or it exits 3. The default is 0.5."),
		yamlread.Bind("max_growth", &m.MaxGrowth, factor,
			"How many times the recorded tokens one pass over the cases may use. By default there is no limit."),
		yamlread.Bind("store", &m.Store, storeShape(),
			"A folder or s3://BUCKET/PREFIX in which to keep the traces. By default they live in git."),
		yamlread.Bind("retention", &m.Retention, yamlread.Duration(),
			"How long the store keeps a trace that left the suite. The default is for ever."),
		yamlread.Bind("max_age", &m.MaxAge, yamlread.Duration(),
			`The age at which "retake check" reports a baseline.`),
	}
}

func judgeShape() yamlread.Shape[Judge] {
	return yamlread.Mapping(`"judge"`, func(j *Judge) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("model", &j.Model, yamlread.Text(), "The model that judges. Name a dated revision."),
			yamlread.Bind("protocol", &j.Protocol, protocolShape(), "The API that the model speaks."),
			yamlread.Bind("provider", &j.Provider, providerShape(),
				"Whom the judge asks. The default is whoever served each trace."),
		}
	}, nil)
}

// settingFields are the keys that a flag or a RETAKE_* variable overrides.
func (m *manifest) settingFields() []yamlread.Field {
	m.Settings = map[string]any{}
	period := yamlread.Convert(yamlread.Duration(), time.Duration.String)
	fields := []yamlread.Field{
		setting(m, "model", yamlread.Choice("auto", "recorded", "live"),
			"Where model answers come from. auto goes live only for a request that differs from the recording."),
		setting(m, "jobs", yamlread.Count(1), "How many takes run at once."),
		setting(m, "timeout", period, "How long one take may run."),
		setting(m, "max_steps", yamlread.Count(1), "How many model requests one take may make."),
		setting(m, "isolation", yamlread.Choice("auto", "required", "off"),
			"required refuses to run where the network cannot be sealed."),
		setting(m, "max_requests", yamlread.Count(1), "How many live model requests one run may make."),
		setting(m, "max_tokens", yamlread.Count(1), "How many live tokens one run may use."),
		setting(m, "max_time", period, "How long one run may take."),
		setting(m, "max_takes", yamlread.Count(1), "How many live takes one case may have."),
		setting(m, "explain", yamlread.Bool(), "Find the part of the change that moved each regressed decision."),
	}
	for _, provider := range wire.Providers() {
		help := "Where live requests for " + provider.Name + " go."
		fields = append(fields, setting(m, provider.Name+"_base_url", urlShape(), help))
	}
	return fields
}

// setting returns a field whose value goes into m.Settings.
func setting[T any](m *manifest, key string, s yamlread.Shape[T], help string) yamlread.Field {
	read := func(r *yamlread.Reader, n *yaml.Node) { m.Settings[key] = s.Read(r, key, n) }
	return yamlread.Field{Key: key, Help: help, Read: read, Schema: s.Schema}
}
