//go:build linux

package tools

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

func TestRecordedHeadersArePartOfARequest(t *testing.T) {
	p := newProject(t, booking, goAgent()...).unsealed()
	const recorded = "POST_HEADERS=X-Tenant,eu"
	p.env = append(p.env, "GET_HEADERS=X-Tenant,eu", recorded)
	p.record()
	p.quiet(p.replay(verdict.Same, recorded+",Traceparent,00-1-2-01"))
	p.contains(p.replay(verdict.Same, recorded+",X-Beta,on").terminal, "x-beta")
	p.contains(p.replay(verdict.Regressed, "POST_HEADERS=X-Tenant,us").Reason, `headers.x-tenant was "eu", now "us"`)
	p.replay(verdict.Regressed, "POST_HEADERS=")
	p.contains(p.replay(verdict.Inconclusive, "GET_HEADERS=X-Tenant,us").terminal, "is not in the recording")

	manifest := p.read("retake.yaml")
	for _, off := range []string{
		manifest + "skip: [headers]\n",
		manifest + "services:\n  shop.test: {ignore: [X-Tenant]}\n",
		strings.Replace(manifest, "book: {", "book: {skip: [headers], ", 1),
		manifest[:strings.Index(manifest, "tools:")] + "cases:\n  - {baseline: traces/case.jsonl, skip: [headers]}\n",
	} {
		p.write("retake.yaml", off)
		p.replay(verdict.Same, "POST_HEADERS=X-Tenant,us")
	}
}

func TestALostCredentialIsAMissOnlyWhereTheBaseStillSendsIt(t *testing.T) {
	p := newProject(t, booking, "sh", "agent.sh").unsealed()
	start := "exec " + strings.Join(goAgent(), " ")
	p.write("agent.sh", `export POST_HEADERS="Authorization,Bearer $SHOP"`+"\n"+start)
	p.record("SHOP=canary-1")
	p.hides("canary-")
	p.replay(verdict.Same, "SHOP=") // there is no base, and the job has no token
	for _, args := range []string{"init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm base"} {
		p.check(p.command(strings.Fields("/usr/bin/env git " + args)).Run())
	}
	withToken := []string{"SHOP=another-2"}
	p.retake(0, withToken, "run", "--base", "HEAD")
	p.write("agent.sh", start)
	p.contains(p.retake(1, withToken, "run", "--base", "HEAD"), "no longer sends a credential in its authorization")
}
