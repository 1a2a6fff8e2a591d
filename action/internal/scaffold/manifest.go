package scaffold

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

const manifestText = `# Retake's suite. Paths are relative to this file. "retake check" finds what is
# amiss in it, and "retake schema" prints a JSON Schema of it for your editor.
version: 1

# What is tested. It starts once for each take, with its model's base URL set to
# Retake. The user's text is on stdin, in RETAKE_INPUT, and in an argument "{input}".
%s
# Each take works in a private copy of the repository, and the files that it
# changes are compared. A case may name a fixture folder of its own.
workspace: .
%s
# What each tool does: a write gates, a read is only shown, none is left out, and
# with files, the files that it changes gate.
# "retake record" proposes a line for each tool that it sees.
tools:

# The results by which your tools say that a call did not take effect.
# tool_errors: '^Error'

# The run fails if the cases use more than this many times their recorded tokens.
max_growth: 3  # proposed

# A baseline is a healthy run that must hold. A failure is a bad run to be fixed:
#   - failure: traces/wrong-flight.jsonl
#     expect:
#       - calls: book_flight
#         with: {flight: UA212}
# "retake record NAME --input TEXT" adds a case.
cases:
`

// Manifest returns a commented manifest, with the agent if it has a command.
func Manifest(agent Agent) []byte {
	block := AgentBlock(agent)
	if len(agent.Setup) > 0 {
		block += "\n# Installs the base's own packages, in its checkout, when a case needs the base.\n"
		block += "setup: " + flowList(agent.Setup) + "\n"
	}
	var masks string
	if len(agent.Masks) > 0 {
		masks = "\n# What the agent tells its model that differs from run to run.\nmask:\n"
	}
	for _, mask := range agent.Masks {
		masks += "  - " + singleQuoted(mask) + "\n"
	}
	return fmt.Appendf(nil, manifestText, block, masks)
}

// AgentBlock returns the manifest's key "agent", as a comment if there is no command.
func AgentBlock(agent Agent) string {
	block := "# agent:\n#   command: [python3, agent.py]\n"
	if len(agent.Command) > 0 {
		block = "agent:\n"
		if len(agent.Build) > 0 {
			block += "  build: " + flowList(agent.Build) + "\n"
		}
		block += "  command: " + flowList(agent.Command) + "\n"
	}
	if agent.NoStdin {
		block += "  stdin: false\n"
	}
	if len(agent.Env) > 0 {
		block += "  env:\n"
	}
	for _, variable := range agent.Env {
		block += "    " + variable.Name + ": " + singleQuoted(variable.Value) + "\n"
	}
	if agent.Server != nil {
		block += serverBlock(agent.Server)
	}
	for _, guessed := range agent.Guessed {
		block += "  # guessed: " + strings.Join(strings.Fields(guessed), " ") + "\n"
	}
	return block
}

func serverBlock(server *Server) string {
	block := "  server:\n"
	if server.Port != 0 {
		block += fmt.Sprintf("    port: %d\n", server.Port)
	}
	if server.Ready != "" {
		block += "    ready: " + singleQuoted(server.Ready) + "\n"
	}
	if server.Messages != "" {
		block += "    messages: " + server.Messages + "\n"
	}
	block += "    request:\n"
	if server.Method != "POST" {
		block += "      method: " + server.Method + "\n"
	}
	block += "      path: " + singleQuoted(server.Path) + "\n"
	if len(server.Body) > 0 {
		block += "      body: " + flowMap(server.Body) + "\n"
	}
	return block
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func flowList(words []string) string {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, word := range words {
		item := &yaml.Node{}
		item.SetString(word)
		if strings.Contains(word, "\n") {
			item.Style = yaml.DoubleQuotedStyle
		}
		list.Content = append(list.Content, item)
	}
	text, _ := yaml.Marshal(list) // a list of strings always encodes
	return strings.TrimSpace(string(text))
}

// flowMap spells a body. Its names are identifiers, and its values are YAML already.
func flowMap(fields []Field) string {
	var pairs []string
	for _, field := range fields {
		pairs = append(pairs, field.Name+": "+field.Value)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
