package store

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/retake/retake/suite"
)

func TestADeniedReadNamesTheTraceAndBothCauses(t *testing.T) {
	onlyTestCredentials(t)
	// Like S3 for credentials that may not list the bucket, the server refuses to say whether a key exists.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut:
			_, _ = io.Copy(io.Discard, r.Body)
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		default:
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
		}
	}))
	defer server.Close()
	c := newClone(t, "s3://bucket?endpoint="+server.URL)
	c.push(false).is("added a, added b")
	c.fresh().fetch(false).fails("traces/a.jsonl", "traces/b.jsonl", "is missing, or may not be read", "AWS credentials")
}

func TestAnAddressDecidesTheRequest(t *testing.T) {
	onlyTestCredentials(t)
	var mu sync.Mutex
	var path, authorization string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		path = r.URL.Path
		authorization = r.Header.Get("Authorization")
	}))
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	for _, row := range []struct{ address, path, region string }{
		{"s3://b", "/b/id/left/d", "us-east-1"},
		{"s3://b/team/x/?region=eu-west-1", "/b/team/x/id/left/d", "eu-west-1"},
		{"s3://b/a b?use_path_style=true&endpoint=" + url.QueryEscape(server.URL), "/b/a b/id/left/d", "us-east-1"},
		{"s3://b/../x", "/b/..__0x2f__x/id/left/d", "us-east-1"},
		{"s3://b?anonymous=true", "/b/id/left/d", ""},
	} {
		b, err := open(t.Context(), &suite.Suite{Store: row.address}, "id", false)
		check(t, err)
		_, err = b.read(t.Context(), leftMarks, "d", 1)
		check(t, err)
		mu.Lock()
		region := ""
		if scope := strings.Split(authorization, "/"); len(scope) > 2 {
			region = scope[2]
		}
		if path != row.path || region != row.region {
			t.Errorf("%s: got %s signed for %q, want %s signed for %q", row.address, path, region, row.path, row.region)
		}
		mu.Unlock()
	}
}

func TestAListingFollowsItsPages(t *testing.T) {
	onlyTestCredentials(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const page = "<ListBucketResult>%s<Contents><Key>id/left/%s</Key></Contents></ListBucketResult>"
		if r.URL.Query().Get("continuation-token") == "next" {
			fmt.Fprintf(w, page, "", strings.Repeat("b", 64))
			return
		}
		const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken>"
		fmt.Fprintf(w, page, more, strings.Repeat("a", 64))
	}))
	defer server.Close()
	b, err := open(t.Context(), &suite.Suite{Store: "s3://b?endpoint=" + server.URL}, "id", false)
	check(t, err)
	if all, err := b.list(t.Context(), leftMarks); len(all) != 2 || err != nil {
		t.Errorf("got %d keys and %v, want one from each page", len(all), err)
	}
}
