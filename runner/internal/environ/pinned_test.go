package environ

import "testing"

func TestAnAgentsHashSeedIsPinnedUnlessTheUserChoseOne(t *testing.T) {
	for own, want := range map[string]string{"HOME=/": "0", "PYTHONHASHSEED=7": "7", "PYTHONHASHSEED=random": "random"} {
		if got := ForAgent([]string{own}, nil)["PYTHONHASHSEED"]; got != want {
			t.Errorf("with %s: got %q, want %q", own, got, want)
		}
	}
}
