package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// again returns a take like k whose keepers no other test uses.
func again(k *take, keepers *Keepers) *take {
	next := newTake(k.t, k.Seal)
	next.Keepers, next.Dir = keepers, k.Dir
	return next
}

func ownKeepers(t *testing.T) *Keepers {
	keepers := &Keepers{}
	t.Cleanup(keepers.Close)
	return keepers
}

func onlyKeeper(t *testing.T, keepers *Keepers) int {
	t.Helper()
	if len(keepers.idle) != 1 {
		t.Fatalf("%d keepers are idle, want 1", len(keepers.idle))
	}
	return keepers.idle[0].process.Process.Pid
}

func TestKeeperServesAgainAndEndsWithItsPool(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		keepers := ownKeepers(t)
		again(k, keepers).run(agent("echo one"), "one")
		first := onlyKeeper(t, keepers)
		wantExit(t, again(k, keepers).start(t.Context(), agent("exit 7")), 7)
		again(k, keepers).start(t.Context(), agent("hang")).Stop()
		again(k, keepers).run(agent("get http://a.test/"), "http://a.test/")
		equal(t, "the keeper", onlyKeeper(t, keepers), first)
		keepers.Close()
		equal(t, "a signal to the closed keeper", syscall.Kill(first, 0), error(syscall.ESRCH))
	})
}

func TestKeeperHoldsNothingOfEarlierTrees(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		keepers := ownKeepers(t)
		held := func() string {
			next := again(k, keepers)
			wantExit(t, next.start(t.Context(), shell("read go")), 1)
			// While a tree runs, the keeper has done with the one before.
			p, line := again(k, keepers).follow(t.Context(), agent("echo up", "hang"))
			defer p.Stop()
			line()
			_, _ = p.Dial(t.Context(), 1) // sealed, its reply shows that the keeper has closed what it handed over
			folder := fmt.Sprint("/proc/", p.tree.keeper.process.Process.Pid)
			mounts, err := os.ReadFile(folder + "/mounts")
			fds, _ := os.ReadDir(folder + "/fd")
			if err != nil || len(fds) == 0 || len(fds) > 16 {
				t.Fatalf("the keeper has %d descriptors: %v", len(fds), err)
			}
			return string(mounts)
		}
		before := held()
		for range 10 {
			equal(t, "mounts", held(), before)
		}
	})
}

func TestSealedTreeInheritsNoProcessOrNetwork(t *testing.T) {
	needProgram(t, "setsid", "true")
	k, keepers := sealedTake(t), ownKeepers(t)
	again(k, keepers).run(shell(`(setsid sleep 600 &); "`+strings.Join(agent("get http://a.test/"), `" "`)+`"`), "http://a.test/")
	// Only the keeper and the shell are there, and loopback has carried nothing yet.
	again(k, keepers).run(shell(`set -- /proc/[0-9]*; echo $#; awk '/lo:/ {print $2}' /proc/net/dev`), "2", "0")
}

func TestKeeperThatWasKilledIsReplaced(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		keepers := ownKeepers(t)
		again(k, keepers).run(agent("echo one"), "one")
		idle := keepers.idle[0].process.Process
		if err := idle.Kill(); err != nil {
			t.Fatal(err)
		}
		next := again(k, keepers)
		next.Stdin = strings.NewReader("two\n")
		next.run(agent("read"), "two")
		if onlyKeeper(t, keepers) == idle.Pid {
			t.Error("the dead keeper is back among the idle")
		}
	})
}

func TestEachSealedTreeSeesItsOwnBundle(t *testing.T) {
	k, keepers := sealedTake(t), ownKeepers(t)
	if _, err := os.Stat(systemBundles[0]); err != nil {
		t.Skip(err)
	}
	other, err := NewCA()
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	k.Dir = filepath.Dir(systemBundles[0])
	for _, ca := range []*CA{testCA, other, testCA} {
		next := again(k, keepers)
		next.CA = ca
		next.run(shell(`cmp "$SSL_CERT_FILE" `+filepath.Base(systemBundles[0])+` && echo equal`), "equal")
	}
}
