package waiting

import (
	"slices"
	"testing"
)

func TestAThingIsNamedUntilItsLastWaitEnds(t *testing.T) {
	ctx, list := Watch(t.Context())
	want := func(why string, names ...string) {
		t.Helper()
		if got := list.Names(); !slices.Equal(got, names) {
			t.Errorf("%s: got %q, want %q", why, got, names)
		}
	}
	first := For(ctx, "a model")
	build := For(ctx, "a build")
	second := For(ctx, "a model")
	want("two waits for one thing name it once", "a build", "a model")
	first()
	build()
	want("one of them is still under way", "a model")
	second()
	For(t.Context(), "another run's model")
	want("all have ended")
}
