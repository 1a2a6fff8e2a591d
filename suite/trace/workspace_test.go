package trace

import (
	"reflect"
	"strings"
	"testing"
)

func TestAWorkspaceIsStoredRedacted(t *testing.T) {
	const secret = "hunter2-0123456789abcdef"
	withSecret := func(value string) *Workspace {
		return &Workspace{
			Files: []FileChange{{Path: "a/.env", Op: FileAdded, After: "1f", Patch: "@@ -0,0 +1 @@\n+" + value + "\r\n"}},
			State: []State{{Name: "rows", Output: "1|" + value}},
		}
	}
	r := NewRedactor(Redaction{})
	r.Learn(secret)
	for _, row := range []struct {
		why         string
		given, want *Workspace
	}{
		{"a run without a workspace", nil, nil},
		{"a run that changed nothing differs from one without", &Workspace{}, &Workspace{}},
		{"patches and state are redacted", withSecret(secret), withSecret(r.Text(secret))},
	} {
		data, err := Encode(&Trace{Source: "record", Workspace: row.given}, r)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Decode("t", data)
		if err != nil || !reflect.DeepEqual(got.Workspace, row.want) || strings.Contains(string(data), secret) {
			t.Errorf("%s: %v\n%s", row.why, err, data)
		}
	}
}

func TestADamagedFileChangeIsRefused(t *testing.T) {
	const text = `{"type":"trace","version":1}` + "\n" + `{"type":"end","workspace":{"files":[{"path":"a","op":"moved"}]}}`
	if _, err := Decode("t", []byte(text)); err == nil || !strings.Contains(err.Error(), `t:2: a changed file needs`) {
		t.Errorf("got %v", err)
	}
}
