package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A format is one kind of export. It claims a record only by marks that it is
// known to have, so that no format is a fallback for what the others left.
type format struct {
	name string

	// claims reports whether a record holds whole runs or, with split, rows of runs.
	claims func(m members) bool
	// runs, if set, lists the runs in a record. Otherwise a record is one run.
	runs func(v gjson.Result) []unreadRun
	// split, if set, cuts a record into rows, each with the id of its run. A
	// run's rows may be anywhere in the source.
	split func(v gjson.Result, add func(id, row string))

	// claimsLine reports whether a record is a line of a log. The log's lines, claimed or not, are one run.
	claimsLine func(m members) bool
	// opens, if set, returns the id of the session that a line begins, if it begins one.
	opens func(m members) string

	// id, if set, returns the id of a run from one of its rows, if that row has it.
	id func(v gjson.Result) string
	// read builds a run from its rows.
	read func(b *builder, rows []row) error
	// copies are the keys under which the format says again what read takes
	// from elsewhere. The audit does not look below them.
	copies []string
}

// A row is one JSON value of a run.
type row struct {
	gjson.Result
	// place says where it stands, such as "line 7". It is empty for a run's only row.
	place string
}

// An unreadRun is one of several runs in a record.
type unreadRun struct {
	id   string
	rows []row
}

// formats is the one table of formats, in the order in which they are tried.
// The message lists come last, since the records of other formats hold such lists too.
func formats() []*format {
	return []*format{
		{name: "vcr", claims: isCassette, read: readCassette, copies: bodyKeys},
		{name: "har", claims: isHAR, read: readHAR, copies: bodyKeys},
		{name: "nock", claimsLine: isNockEntry, read: readNock, copies: bodyKeys},
		{name: "atif", claims: isATIF, id: atifID, read: readATIF},
		{name: "mlflow", claims: isMLflow, id: mlflowID, read: readMLflow, copies: mlflowCopies},
		{name: "langsmith", claims: isLangSmith, split: splitLangSmith, read: readLangSmith},
		{name: "otel", claims: isOTel, split: splitOTel, read: readOTel},
		{name: "langfuse", claims: isLangfuse, split: splitLangfuse, read: readLangfuse},
		{name: "inspect", claims: isInspect, runs: inspectRuns, read: readInspect, copies: inspectCopies},
		{name: "adk", claims: isADK, claimsLine: isADKEvent, id: adkID, read: readADK, copies: adkCopies},
		{name: "adk-eval", claims: isEvalSet, runs: evalCases, claimsLine: isEvalTurn, read: readEvalCase},
		{name: "codex", claimsLine: isCodexLine, opens: codexOpens, id: codexID, read: readCodex},
		{name: "pi", claimsLine: isPiLine, opens: piOpens, id: piID, read: readPi, copies: piCopies},
		{name: "gemini-cli", claims: isGeminiSession, claimsLine: isGeminiLine, opens: geminiOpens, id: geminiID,
			read: readGemini, copies: geminiCopies},
		{name: "claude-code", claimsLine: isClaudeLine, opens: claudeOpens, id: claudeID, read: readClaude,
			copies: claudeCopies},
		{name: "cursor", claimsLine: isCursorLine, read: readCursor},
		{name: "opencode", claims: isOpenCode, id: openCodeID, read: readOpenCode},
		{name: "openhands", claims: isOpenHands, claimsLine: isOpenHandsEvent, id: instanceID, read: readOpenHands,
			copies: openHandsCopies},
		{name: "swe-agent", claims: isSWEAgent, runs: sweAttempts, read: readSWEAgent, copies: sweCopies},
		{name: "messages", claims: isMessageList, claimsLine: isMessage, id: messageListID, read: readMessageList,
			copies: messageListCopies},
	}
}

// Formats lists the names that Options.Format takes.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

// formatsNamed returns the format of that name, or every format if name is empty.
func formatsNamed(name string) ([]*format, error) {
	if name == "" {
		return formats(), nil
	}
	for _, f := range formats() {
		if f.name == name {
			return []*format{f}, nil
		}
	}
	return nil, fmt.Errorf("unknown format %q; use %s", name, strings.Join(Formats(), ", "))
}

func (f *format) holdsRuns(m members) bool { return f.claims != nil && f.claims(m) }

func (f *format) holdsLine(m members) bool { return f.claimsLine != nil && f.claimsLine(m) }

// idOf returns the first id that the rows give.
func (f *format) idOf(rows []row) string {
	if f.id == nil {
		return ""
	}
	for _, r := range rows {
		if id := f.id(r.Result); id != "" {
			return id
		}
	}
	return ""
}

// itemRows returns the items of a list as rows, each placed by noun and number.
func itemRows(list gjson.Result, noun string) []row {
	var rows []row
	for _, item := range listOnly(list).ForEach {
		rows = append(rows, row{item, fmt.Sprintf("%s %d", noun, len(rows)+1)})
	}
	return rows
}
