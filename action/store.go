package action

import (
	"context"

	"github.com/retake/retake/suite"
)

// fetch has nothing to do while traces live in git.
func (a *app) fetch(context.Context, *suite.Suite, []*suite.Case) error { return nil }
