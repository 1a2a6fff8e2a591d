//go:build linux

package tools

import (
	"strings"
	"testing"
)

func TestCheckNamesACredentialThatThisMachineLacks(t *testing.T) {
	p := newProject(t, booking, "sh", "agent.sh").unsealed()
	p.write(".env", "MAIL_KEY=canary-from-file-2\nUNUSED_KEY=canary-unused-3\n")
	p.write("agent.sh", `[ ! -e .env ] || . ./.env
export GET_HEADERS="X-Api-Key,$MAIL_KEY" POST_HEADERS="Authorization,Bearer $SHOP_TOKEN"
exec `+strings.Join(goAgent(), " "))
	p.record("SHOP_TOKEN=canary-from-shell-1")
	p.contains(p.read("traces/case.jsonl"), `"variables":["MAIL_KEY","SHOP_TOKEN"]`)

	const finding = "that held a tool's credential in a recording\n  "
	p.contains(p.retake(0, []string{"SHOP_TOKEN="}, "check"), finding+"SHOP_TOKEN\n")
	if out := p.retake(0, []string{"SHOP_TOKEN=any"}, "check"); strings.Contains(out, finding) {
		t.Errorf("every variable is set, in the environment or in .env:\n%s", out)
	}

	// A take that is accepted becomes the recording, and must not lose the names.
	changed := []string{"SHOP_TOKEN=made-up-4", `BODY={"seat":"2B"}`}
	p.retake(1, changed, "run")
	p.retake(0, changed, "accept", "case")
	p.write(".env", "")
	p.hides("canary-")
	p.contains(p.retake(0, nil, "check"), finding+"MAIL_KEY, SHOP_TOKEN\n")
}
