//go:build linux

package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/wrapper/retake"
)

type order struct {
	SKU string
	ID  int64
}

var errSoldOut = errors.New("sold out")

// wrappedAgentProgram is the Go twin of testdata/wrapped_agent.py.
func wrappedAgentProgram([]string) {
	ran := func() { must(0, os.WriteFile("started", nil, 0o644)) }
	audit := retake.Wrap("audit", func(_ context.Context, _ ...string) { ran() })
	save := retake.Wrap("save", func(ctx context.Context, in item) (order, error) {
		audit(ctx, in.SKU)
		query(os.Getenv("DATABASE"))
		send(http.DefaultClient, "POST", "http://shop.test/orders", "{}")
		askModel(map[string]any{"model": "mock-1", "messages": []any{map[string]string{"role": "user", "content": "Aside"}}})
		return order{in.SKU, 7300000000000000001}, nil
	})
	refund := retake.Wrap("refund", func(in item) error {
		ran()
		return fmt.Errorf("%s: %w", in.SKU, errSoldOut)
	}, errSoldOut)
	now := retake.Wrap("get_time", time.Now)
	opaque := retake.Wrap("get_cursor", func() chan int { return make(chan int) })
	if os.Getenv("OPENAI_BASE_URL") == "" {
		audit(context.Background(), "K1")
		return
	}
	converse([]string{"save", "refund", "get_time"}, func(name string, args gjson.Result) string {
		switch in := (item{cmp.Or(os.Getenv("SKU"), args.Get("sku").Str)}); name {
		case "save":
			saved, err := save(context.Background(), in)
			return fmt.Sprint("saved ", saved, err)
		case "refund":
			err := refund(item{args.Get("sku").Str})
			return fmt.Sprint("caught ", err, errors.Is(err, errSoldOut))
		case "get_cursor":
			return fmt.Sprint(opaque())
		}
		return now().UTC().Format(time.RFC3339Nano)
	})
}
