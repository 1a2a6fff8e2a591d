package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
)

// madeUpSecret has no form that gives it away, and may hold what JSON, XML or a URL would escape.
func madeUpSecret(random *rand.Rand, marks string) string {
	const letters = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789"
	secret := make([]byte, 25)
	for i := range secret {
		secret[i] = letters[random.IntN(len(letters))]
	}
	secret[12] = marks[random.IntN(len(marks))]
	return string(secret)
}

func TestAPlantedSecretIsInNoOutput(t *testing.T) {
	seeds := uint64(1)
	if testAll {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 8))
			key, token, password := madeUpSecret(random, "_-"), madeUpSecret(random, `+/=&`), madeUpSecret(random, `"\<&'`)
			// Retake is told nothing of these two, and knows them by their form.
			found, replied := "sk-"+madeUpSecret(random, "_"), "ghp_"+madeUpSecret(random, "7")+"0123456789a"
			secrets := []string{key, token, password, found[3:], replied[4:]}
			all := strings.Join([]string{key, token, password, found, replied}, " and ")

			p := newProject(t)
			p.set("OPENAI_API_KEY="+key, "SHOP_TOKEN="+token, "DB_PASSWORD="+password, "SAY="+token+" "+password+" "+found, "FOUND="+token+" "+password+" "+found)
			p.set("STREAM=" + strings.Repeat("1", int(seed%2)))
			p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
				reply := flights(r)
				if reply.Text = "I know " + all; len(reply.Calls) > 0 && reply.Calls[0].Name == "book" {
					reply.Calls[0].Args = strings.Replace(reply.Calls[0].Args, "}", fmt.Sprintf(`,"note":%q,"remark":%q}`, strings.Repeat("x ", 78)+all, all), 1) // a report cuts the note short
				}
				return reply
			})
			check := func(code int, args ...string) string {
				t.Helper()
				if args[0] == "run" {
					args = append(args, "-v", "--json", "result.json", "--junit", "junit.xml", "--markdown", "comment.md", "--html", "page.html")
				}
				printed := p.exits(code, args...)
				outputs := p.files()
				outputs["stdout or stderr"] = printed
				for name, text := range outputs {
					for _, secret := range secrets {
						// Either half would show through any escaping of the mark between them.
						for _, half := range []string{secret[:12], secret[13:25]} {
							if at := strings.Index(text, half); at >= 0 {
								t.Fatalf("after %q, %s holds %s: …%.200s", args[0], name, secret, text[max(0, at-100):])
							}
						}
					}
				}
				return printed
			}
			p.says(check(0, "record", "boston", "--input", "To Boston with "+token), "out: REDACTED.*err: REDACTED|err: REDACTED.*out: REDACTED")
			check(0, "show", "boston", "--json")
			p.write("prompt.md", "Book the fastest.")
			p.says(check(1, "run"), "REDACTED")
			check(1, "diff", "boston", ".retake/takes/boston.jsonl")
			check(0, "accept", "boston")

			p.set("ACT=book,crash")
			p.says(check(1, "run", "--max-takes", "3"), "err: REDACTED")
			check(3, "record", "boston", "--input", "To Boston")

			p.set("ACT=book")
			p.write("prompt.md", "Book any.")
			for _, padding := range []int{0, 470} { // the second is cut short in the middle of a secret
				p.model.Set(func(*mockmodel.Request) mockmodel.Reply {
					return mockmodel.Reply{Status: 401, Text: strings.Repeat("x", padding) + " Bad key: " + all}
				})
				p.says(check(3, "run"), "Bad key")
				p.says(check(3, "record", "boston", "--input", "To Boston"), "Bad key")
			}

			p.edit("retake.yaml", "agent:\n", "agent:\n  build: [sh, -c, 'echo \"failed with $SHOP_TOKEN\"; exit 1']\n")
			p.says(check(2, "run"), "failed with REDACTED")
		})
	}
}
