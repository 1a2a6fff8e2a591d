package importer

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// Claude Code logs a line for each block of an answer, and for each result.
// Each line names the one before it, so a session that was rewound is a tree.
// Its stream-json output has the same messages, without the user's first.

var claudeCopies = []string{"toolUseResult", "tool_use_result", "normalizedMessages", "permission_denials"}

func isClaudeLine(m members) bool {
	kind := m.text("type")
	isTurn := (kind == "user" || kind == "assistant") && m.get("message").IsObject()
	marked := m.has("uuid", "session_id") || m.lookup("isSidechain").Exists()
	isStreamHeader := kind == "system" && m.has("subtype") && m.has("session_id")
	return (isTurn && marked) || isStreamHeader || (kind != "" && m.has("sessionId", "leafUuid", "snapshot"))
}

func claudeOpens(m members) string {
	parent := m.lookup("parentUuid")
	isRoot := parent.Exists() && !present(parent) && !m.get("isSidechain").Bool() && !m.has("logicalParentUuid")
	if isRoot && m.text("type") == "user" {
		return m.text("sessionId")
	}
	return ""
}

func claudeID(v gjson.Result) string { return first(v, "sessionId", "session_id").Str }

// A claudeSession is the main agent and its sub-agents.
type claudeSession struct {
	*builder
	main *claudeAgent
	// agents holds the sub-agents in the order of their start.
	agents []*claudeAgent
	// byKey finds a sub-agent by its id, and byLine an agent by the uuid of one of its lines.
	byKey, byLine map[string]*claudeAgent
	// seen holds the lines that were read, since a resumed session repeats them.
	seen map[claudeLineKey]bool
	// delegations are the calls that may have started a sub-agent, and byAgentID those whose result names it.
	delegations []*call
	byAgentID   map[string]*call
	// attachments counts the lines that were left out, and agentBytes the size of the sub-agents' own logs.
	attachments, agentBytes int
}

type claudeLineKey struct{ uuid, message string }

type claudeAgent struct {
	*dialogue
	// key is the id of a sub-agent, or of the call that started it.
	key string
	// prompt is a sub-agent's first message.
	prompt string
	// marks holds the context after each line, and answers the answers by their id.
	marks   map[string][]*entry
	answers map[string]*entry
}

func newClaudeAgent(key string) *claudeAgent {
	return &claudeAgent{dialogue: newDialogue(), key: key, marks: map[string][]*entry{}, answers: map[string]*entry{}}
}

func readClaude(b *builder, rows []row) error {
	s := &claudeSession{
		builder: b, main: newClaudeAgent(""), byKey: map[string]*claudeAgent{}, byLine: map[string]*claudeAgent{},
		seen: map[claudeLineKey]bool{}, byAgentID: map[string]*call{},
	}
	for _, r := range rows {
		s.line(r)
	}
	if err := s.readAgentFiles(); err != nil {
		return err
	}
	if s.attachments > 0 {
		b.note("the context that Claude Code attached to its requests (%d in all) was left out", s.attachments)
	}
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converseAll(append([]*dialogue{s.main.dialogue}, s.attachAgents()...))
}

func (s *claudeSession) line(r row) {
	m := membersOf(r.Result)
	uuid := m.text("uuid")
	identity := claudeLineKey{uuid, m.get("message").Raw}
	if uuid != "" && m.has("message") && s.seen[identity] {
		return
	}
	s.seen[identity] = true
	a := s.agentOf(m)
	a.place = r.place
	switch kind := m.text("type"); {
	case kind == "assistant":
		s.answer(a, m)
	case kind == "user":
		s.hear(a, m)
	case kind == "attachment" && m.get("attachment").Get("type").Str == "queued_command":
		a.say(wire.RoleUser, a.parts(m.get("attachment").Get("prompt"))) // typed while the agent worked
	case kind == "attachment":
		s.attachments++
		s.setAsideText(r.Result) // reminders, listings and the output of hooks
	case kind == "system":
		if m.text("subtype") == "compact_boundary" {
			a.restart(nil)
		}
		s.setAsideText(r.Result) // notices for the user
	case kind == "progress":
		s.setAside(r.Result) // what a sub-agent is doing; its own log has that
	case slices.Contains(callTypes, kind) || slices.Contains(resultTypes, kind):
		a.read(r.Result, wire.RoleUser)
	}
	if uuid != "" {
		s.byLine[uuid] = a
		a.marks[uuid] = a.mark()
	}
}

// agentOf returns the agent whose line m is. Older logs give a sub-agent no id, and then its lines' chain tells.
func (s *claudeSession) agentOf(m members) *claudeAgent {
	if !m.get("isSidechain").Bool() && !m.has("parent_tool_use_id") {
		return s.main
	}
	key := m.text("agentId", "parent_tool_use_id")
	a := s.byKey[key]
	if key == "" {
		if chained := s.byLine[m.text("parentUuid")]; chained != nil && chained != s.main {
			return chained
		}
		if _, isPrompt := promptIn(m); isPrompt {
			a = nil
		}
	}
	if a == nil {
		a = newClaudeAgent(key)
		a.prompt, _ = promptIn(m)
		s.agents = append(s.agents, a)
		s.byKey[key] = a
	}
	return a
}

// promptIn returns the text of a line, if it is a user's message without results.
func promptIn(m members) (string, bool) {
	content := m.get("message").Get("content")
	if m.text("type") != "user" || slices.ContainsFunc(content.Array(), isResult) {
		return "", false
	}
	return wire.Message{Parts: new(transcript).parts(content)}.Text(), true
}

func (s *claudeSession) answer(a *claudeAgent, m members) {
	message := membersOf(m.get("message"))
	if message.text("model") == "<synthetic>" || m.get("isApiErrorMessage").Bool() {
		s.note("%s is a message of Claude Code's own, such as an error, and was left out", a.place)
		s.setAsideText(m.get("message"))
		return
	}
	parts := a.parts(message.get("content"))
	r := replyFrom(message.text("model"), message.get("usage"))
	r.served = r.model
	id := message.text("id")
	e := a.answers[id]
	if e == nil && parts == nil {
		return
	}
	if e == nil {
		e = a.answer(nil, r)
	}
	if id != "" {
		a.answers[id] = e
	}
	e.reply = r // the last line has the final usage
	before := len(e.calls)
	a.extend(e, parts)
	s.delegations = append(s.delegations, e.calls[before:]...)
}

func (s *claudeSession) hear(a *claudeAgent, m members) {
	parts := a.parts(m.get("message").Get("content"))
	text, isPrompt := promptIn(m)
	claudesOwn := m.get("isMeta").Bool() || m.get("isCompactSummary").Bool() || hasAnyPrefix(text, claudeNotices)
	if !isPrompt || claudesOwn {
		a.insert(wire.RoleUser, parts)
		if id := m.get("toolUseResult", "tool_use_result").Get("agentId").Str; id != "" && parts != nil {
			s.byAgentID[id] = a.callWithID(parts[0].Call.ID)
		}
		return
	}
	// The user rewound if the line follows one from before an earlier word of theirs.
	mark, known := a.marks[m.text("parentUuid")]
	if known && len(mark) < len(a.context) && slices.ContainsFunc(a.context[len(mark):], (*entry).isUsersWord) {
		a.restart(mark)
	}
	a.say(wire.RoleUser, parts)
}

// claudeNotices start the texts that Claude Code writes itself, and logs as the user's.
var claudeNotices = []string{
	"[Request interrupted by user", "<local-command-", "<task-notification>",
}

// promptOf returns the prompt of a call that starts a sub-agent.
func promptOf(c *call) string { return gjson.GetBytes(c.Args, "prompt").Str }

// attachAgents puts each sub-agent inside the call that started it, and returns those for which there is none.
func (s *claudeSession) attachAgents() []*dialogue {
	byID := map[string]*call{}
	byPrompt := map[string][]*call{}
	for _, c := range s.delegations {
		byID[c.ID] = c
		if prompt := promptOf(c); prompt != "" {
			byPrompt[prompt] = append(byPrompt[prompt], c)
		}
	}
	delete(byID, "")
	var unattached []*dialogue
	for _, a := range s.agents {
		c := cmp.Or(s.byAgentID[a.key], byID[a.key])
		if waiting := byPrompt[a.prompt]; c == nil && len(waiting) > 0 {
			c = waiting[0]
			byPrompt[a.prompt] = waiting[1:]
		}
		if c == nil || slices.Contains(a.entries, c.entry) {
			unattached = append(unattached, a.dialogue)
		} else {
			c.agents = append(c.agents, a.dialogue)
		}
	}
	return unattached
}
