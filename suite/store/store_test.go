package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

const day = 24 * time.Hour

// onlyTestCredentials keeps the AWS SDK from the user's own files and from any metadata service.
func onlyTestCredentials(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret123",
		"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_MAX_ATTEMPTS": "1",
	} {
		t.Setenv(name, value)
	}
}

func skip(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") == "1" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// newBucket makes a bucket on the server that RETAKE_TEST_S3 names, and returns its store address.
func newBucket(t *testing.T) string {
	endpoint := os.Getenv("RETAKE_TEST_S3")
	if endpoint == "" {
		skip(t, "set RETAKE_TEST_S3 to the URL of an S3 server on loopback that accepts testkey and testsecret123")
	}
	onlyTestCredentials(t)
	name := "retake-" + strings.ToLower(rand.Text())
	address := "s3://" + name + "/team/traces/?endpoint=" + endpoint
	b, err := open(t.Context(), &suite.Suite{Store: address}, "", false)
	check(t, err)
	_, err = b.backend.(*s3Bucket).client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	check(t, err)
	return address
}

// onEachStore runs a test on a folder and on a real S3 server, with a checkout whose baselines are traces/*.jsonl.
func onEachStore(t *testing.T, test func(t *testing.T, c clone)) {
	for name, address := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return filepath.Join(t.TempDir(), "new") }, "s3": newBucket,
	} {
		t.Run(name, func(t *testing.T) { test(t, newClone(t, address(t))) })
	}
}

// A clone is a checkout of a suite.
type clone struct {
	t   *testing.T
	dir string
}

func newClone(t *testing.T, address string) clone {
	c := clone{t, t.TempDir()}
	c.write("retake.yaml", fmt.Sprintf("store: '%s'\nretention: 30d\ncases:\n  - baseline: traces/*.jsonl\n", address))
	c.record("traces/a.jsonl", "a")
	c.record("traces/b.jsonl", "b")
	return c
}

// fresh returns another checkout, with only what git holds.
func (c clone) fresh() clone {
	other := clone{c.t, c.t.TempDir()}
	other.write("retake.yaml", c.read("retake.yaml"))
	other.write("retake.lock", c.read("retake.lock"))
	return other
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c clone) write(path, text string) {
	check(c.t, trace.ReplaceFile(filepath.Join(c.dir, path), []byte(text)))
}

func (c clone) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(c.dir, path)) // a missing file is empty
	return string(data)
}

func (c clone) edit(path, old, text string) {
	c.write(path, strings.ReplaceAll(c.read(path), old, text))
}

func (c clone) record(path, input string) {
	check(c.t, trace.Write(filepath.Join(c.dir, path), &trace.Trace{Source: "record", Input: []string{input}}, nil))
}

func (c clone) load() *suite.Suite {
	s, err := suite.Load(filepath.Join(c.dir, "retake.yaml"))
	check(c.t, err)
	return s
}

// An outcome is what a command did, in words, and its error.
type outcome struct {
	t    *testing.T
	text string
	err  error
}

func (o outcome) is(want string) {
	o.t.Helper()
	check(o.t, o.err)
	if diff := cmp.Diff(want, o.text); diff != "" {
		o.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func (o outcome) fails(parts ...string) outcome {
	o.t.Helper()
	for _, part := range parts {
		if o.err == nil || !strings.Contains(o.err.Error(), part) {
			o.t.Fatalf("got error %v, want one with %q", o.err, part)
		}
	}
	return outcome{o.t, o.text, nil}
}

func (c clone) changed(changes []Change, err error) outcome {
	var words []string
	for _, change := range changes {
		words = append(words, string(change.Action)+" "+strings.TrimSuffix(filepath.Base(change.Path), ".jsonl"))
	}
	return outcome{c.t, strings.Join(words, ", "), err}
}

func (c clone) push(force bool, drop ...string) outcome {
	s := c.load()
	dropped := slices.DeleteFunc(slices.Clone(s.Cases), func(one *suite.Case) bool { return !slices.Contains(drop, one.Name) })
	return c.changed(Push(c.t.Context(), s, PushOptions{Force: force, Drop: dropped}))
}

func (c clone) fetch(force bool) outcome {
	s := c.load()
	return c.changed(Fetch(c.t.Context(), s, s.Cases, force))
}

// prune runs that long from now.
func (c clone) prune(after time.Duration, o PruneOptions) outcome {
	o.Now = time.Now().Add(after)
	leftovers, err := Prune(c.t.Context(), c.load(), o)
	var words []string
	for _, l := range leftovers {
		fate, _, _ := strings.Cut(l.Keep, " 2") // without the date
		if l.Deleted {
			fate = "deleted"
		} else if fate == "" {
			fate = "expired"
		}
		words = append(words, strings.TrimSuffix(filepath.Base(l.Path), ".jsonl")+": "+fate)
	}
	return outcome{c.t, strings.Join(words, ", "), err}
}

// stored returns the suite's bucket and lock file.
func (c clone) stored() (*bucket, *suite.Lock) {
	lock, err := suite.ReadLock(c.load().LockPath())
	check(c.t, err)
	b, err := open(c.t.Context(), c.load(), lock.Suite, false)
	check(c.t, err)
	return b, lock
}

func TestAFreshCloneGetsEveryTrace(t *testing.T) {
	onEachStore(t, func(t *testing.T, c clone) {
		c.record("traces/twin.jsonl", "a")
		c.push(false).is("added a, added b, added twin")
		c.push(false).is("")
		b, _ := c.stored()
		if all, err := b.list(t.Context(), objects); err != nil || len(all) != 2 {
			t.Errorf("got %d objects and %v, want one for each content", len(all), err)
		}
		other := c.fresh()
		other.push(false).is("") // what is not on the disk stays in the suite
		s := other.load()
		other.changed(Fetch(t.Context(), s, s.Cases[1:2], false)).is("fetched b")
		other.fetch(false).is("fetched a, fetched twin")
		if got, want := other.read("traces/a.jsonl"), c.read("traces/a.jsonl"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestADamagedObjectFailsClearlyAndCanBeRepaired(t *testing.T) {
	onEachStore(t, func(t *testing.T, c clone) {
		c.push(false).is("added a, added b")
		b, lock := c.stored()
		digest := lock.Traces["traces/a.jsonl"]
		good, err := b.read(t.Context(), objects, digest, maxTrace)
		check(t, err)
		var foreign bytes.Buffer
		w := gzip.NewWriter(&foreign)
		_, err = w.Write([]byte(c.read("traces/b.jsonl")))
		check(t, errors.Join(err, w.Close()))
		for _, damage := range [][]byte{nil, good[:len(good)-5], []byte("<html>not a trace"), foreign.Bytes()} {
			check(t, b.write(t.Context(), objects, digest, damage))
			other := c.fresh()
			other.fetch(false).fails("traces/a.jsonl: the object ", digest, "is damaged", "push --force").is("fetched b")
			if _, err := os.Stat(filepath.Join(other.dir, "traces/a.jsonl")); err == nil {
				t.Error("a damaged object reached the disk")
			}
		}
		c.push(true).is("uploaded a, uploaded b")
		c.fresh().fetch(false).is("fetched a, fetched b")

		check(t, b.remove(t.Context(), objects, digest))
		c.fresh().fetch(false).fails("traces/a.jsonl: the object ", "is missing")
		c.fresh().push(false).fails("neither here nor in the store")
		c.push(false).is("uploaded a")
	})
}

func TestAnEditIsKeptAndAStaleCopyIsUpdated(t *testing.T) {
	onEachStore(t, func(t *testing.T, mine clone) {
		mine.push(false).is("added a, added b")
		theirs := mine.fresh()
		theirs.fetch(false).is("fetched a, fetched b")
		theirs.record("traces/a.jsonl", "their a")
		theirs.record("traces/b.jsonl", "their b")
		theirs.push(false).is("changed a, changed b")

		mine.record("traces/b.jsonl", "my b")
		mine.record("traces/c.jsonl", "my c")
		mine.write("retake.lock", theirs.read("retake.lock"))
		mine.push(false).fails("traces/b.jsonl differs from the version in retake.lock")
		mine.push(true).is("changed b, added c") // the stale a does not undo theirs
		mine.write("retake.lock", theirs.read("retake.lock"))
		mine.record("traces/b.jsonl", "my newer b")
		mine.fetch(false).is("updated a, differs b, unlisted c")
		if !strings.Contains(mine.read("traces/b.jsonl"), "my newer b") || !strings.Contains(mine.read("traces/a.jsonl"), "their a") {
			t.Error("the wrong version is on the disk")
		}
		mine.fetch(true).is("replaced b, unlisted c")
	})
}

func TestLineEndingsAreNoEditAndNeedNoStore(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	c := newClone(t, "file://"+"/"+strings.TrimPrefix(filepath.ToSlash(store), "/"))
	c.push(false).is("added a, added b")
	check(t, os.Rename(store, store+"-gone"))
	c.write("traces/a.jsonl", "\ufeff"+strings.ReplaceAll(c.read("traces/a.jsonl"), "\n", "\r\n"))
	c.fetch(false).is("")
	c.fresh().fetch(false).fails("does not exist; mount it")
}

func TestPushRefusesWhatWouldLoseACase(t *testing.T) {
	c := newClone(t, t.TempDir())
	c.push(false).is("added a, added b")
	lock, manifest := c.read("retake.lock"), c.read("retake.yaml")
	c.edit("retake.yaml", "traces/", "tarces/")
	c.push(false).fails("matches no trace")
	c.write("retake.yaml", manifest+"  - baseline: traces/b.jsonl\n  - baseline: absent.jsonl\n")
	c.push(false, "b").fails("has a line of its own", "absent.jsonl is missing")
	c.write("retake.yaml", manifest)
	c.write("traces/a.jsonl", c.read("traces/a.jsonl")[:20])
	c.push(false).fails(`case "a": traces/a.jsonl`)
	c.push(false, "a").fails("dropping it would lose it")
	if c.read("retake.lock") != lock {
		t.Error("the lock file changed")
	}
}

func TestPushThatCannotUploadListsNothing(t *testing.T) {
	onlyTestCredentials(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
			return
		}
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<Error><Code>AccessDenied</Code><Message>Access Denied.</Message></Error>")
	}))
	c := newClone(t, "s3://bucket?endpoint="+server.URL)
	c.push(false).fails("store s3://bucket: cannot write ", "Access Denied (AccessDenied); check the AWS credentials")
	if _, lock := c.stored(); len(lock.Traces) > 0 {
		t.Errorf("the lock file lists %v", slices.Collect(maps.Keys(lock.Traces)))
	}
	server.Close()
	c.push(false).fails("check the endpoint and the network")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c.changed(Push(ctx, c.load(), PushOptions{})).fails("context canceled")
	c.edit("retake.yaml", "endpoint", "endpiont")
	c.push(false).fails(`unknown parameter "endpiont"; use endpoint`)
}

func TestS3RefusalsNameTheNextStep(t *testing.T) {
	c := newClone(t, newBucket(t))
	c.push(false).is("added a, added b")
	other := c.fresh()
	other.edit("retake.yaml", "s3://", "s3://no-")
	other.fetch(false).fails("the bucket does not exist")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
	c.fresh().fetch(false).fails("check the AWS credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	c.fresh().fetch(false).fails("no AWS credentials were found")
}

func TestPruneWaitsForTheRetention(t *testing.T) {
	onEachStore(t, func(t *testing.T, c clone) {
		neighbour := c.t.TempDir()
		check(t, os.CopyFS(neighbour, os.DirFS(c.dir)))
		clone{t, neighbour}.push(false).is("added a, added b")

		c.push(false).is("added a, added b")
		before := c.fresh()
		c.push(false, "b").is("removed b")
		c.prune(29*day, PruneOptions{Delete: true}).is("b: its retention ends")
		c.prune(31*day, PruneOptions{}).is("b: expired")
		before.fresh().fetch(false).is("fetched a, fetched b")
		c.edit("retake.yaml", "retention", "#retention")
		c.prune(9999*day, PruneOptions{Delete: true}).is(`b: the manifest sets no "retention"`)
		c.edit("retake.yaml", "#retention", "retention")
		c.prune(31*day, PruneOptions{Delete: true}).is("b: deleted")
		c.prune(9999*day, PruneOptions{Delete: true}).is("")
		before.fetch(false).fails("traces/b.jsonl", "is missing").is("fetched a")
		clone{t, neighbour}.fresh().fetch(false).is("fetched a, fetched b")
	})
}

func TestPruneStartsTheClockForWhatNoPushSawLeave(t *testing.T) {
	onEachStore(t, func(t *testing.T, c clone) {
		c.push(false).is("added a, added b")
		abandoned := c.fresh()
		abandoned.record("traces/c.jsonl", "c")
		abandoned.push(false).is("added c")
		c.prune(99*day, PruneOptions{}).is(".: its retention starts with the next --delete")
		c.prune(99*day, PruneOptions{Delete: true}).is(".: its retention starts now")
		abandoned.push(false).is("") // it is in use after all
		c.prune(99*day, PruneOptions{Delete: true}).is(".: its retention starts now")
		c.prune(99*day, PruneOptions{Delete: true}).is(".: deleted")
	})
}

func TestPruneKeepsAnOpenFailure(t *testing.T) {
	onEachStore(t, func(t *testing.T, c clone) {
		manifest := c.read("retake.yaml")
		for _, name := range []string{"open", "mended", "take"} {
			c.record(name+".jsonl", name)
		}
		c.write("retake.yaml", manifest+"  - failure: open.jsonl\n  - failure: mended.jsonl\n")
		c.push(false).is("added mended, added open, added a, added b")
		c.write("retake.yaml", c.read("retake.yaml")+"    fixed: take.jsonl\n")
		c.push(false).is("added take")
		c.write("retake.yaml", manifest)
		c.push(false).is("removed mended, removed open, removed take")
		c.prune(99*day, PruneOptions{Delete: true}).is("mended: deleted, open: its failure is still open, take: deleted")
		c.prune(99*day, PruneOptions{Delete: true, Close: []string{"other.jsonl"}}).fails("is no open failure")
		c.prune(99*day, PruneOptions{Delete: true, Close: []string{"open.jsonl"}}).is("open: deleted")
	})
}

// git runs as if that long from now.
func (c clone) git(after time.Duration, args ...string) {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@retake.test"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "GIT_COMMITTER_DATE="+time.Now().Add(after).Format(time.RFC3339))
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func TestPruneFollowsBranchesAndMerges(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		skip(t, "git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	c := newClone(t, t.TempDir())
	c.git(0, "init", "-b", "main")
	c.push(false).is("added a, added b")
	c.prune(0, PruneOptions{Delete: true}).is("") // before the first commit
	c.git(0, "add", "retake.yaml", "retake.lock")
	c.git(0, "commit", "-m", "Add a and b")
	withB := c.read("retake.lock")
	c.git(0, "switch", "-c", "drop")
	c.push(false, "b").is("removed b")
	c.git(0, "commit", "-am", "Drop b")
	c.prune(99*day, PruneOptions{Delete: true}).is("b: branch main names it")

	c.git(0, "switch", "main")
	c.git(100*day, "merge", "--no-ff", "drop", "-m", "Merge")
	c.prune(129*day, PruneOptions{Delete: true}).is("b: its retention ends")

	shallow := clone{t, t.TempDir()}
	shallow.git(0, "clone", "--depth=1", "file://"+filepath.ToSlash(c.dir), ".")
	shallow.prune(131*day, PruneOptions{Delete: true}).fails("this clone is shallow")

	c.write("copy/retake.lock", withB)
	c.prune(131*day, PruneOptions{Delete: true}).is("b: copy/retake.lock names it")
	check(t, os.RemoveAll(filepath.Join(c.dir, "copy")))
	c.prune(131*day, PruneOptions{Delete: true}).is("b: deleted")
}
