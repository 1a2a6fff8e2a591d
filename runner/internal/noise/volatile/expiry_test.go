package volatile

import (
	"cmp"
	"testing"
	"time"
)

// then is 1932883200 in Unix time.
var then = time.Date(2031, 4, 2, 8, 0, 0, 0, time.UTC)

func TestRenewCredential(t *testing.T) {
	age := Age{Then: then, Now: then.Add(10 * 24 * time.Hour)}
	for _, row := range []struct{ why, text, want string }{
		{"OAuth", `{"expires_at": 1932886800.5}`, `{"expires_at": 1933750800.5}`},
		{"milliseconds in a string", `{"expiry_date":"1932886800123"}`, `{"expiry_date":"1933750800123"}`},
		{"AWS's numbers", `{"Expiration":1.9328868E9}`, `{"Expiration":1933750800}`},
		{"STS", `<Expiration>2031-04-02T09:00:00Z</Expiration>`, `<Expiration>2031-04-12T09:00:00Z</Expiration>`},
		{"a zone", `expireTime: 2031-04-02T02:00:00-07:00`, `expireTime: 2031-04-12T02:00:00-07:00`},
		{"a cookie", `a=b; expires=Wed, 02-Apr-2031 09:00:00 GMT`, `a=b; expires=Sat, 12-Apr-2031 09:00:00 GMT`},
		{"a deleted cookie stays deleted", `a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT`, ""},
		{"Azure's signed URL", `?se=2031-04-02T09%3A00%3A00Z&sp=r`, `?se=2031-04-12T09%3A00%3A00Z&sp=r`},
		{"Amazon's", `?X-Amz-Date=20310402T080000Z&X-Amz-Expires=60`, `?X-Amz-Date=20310412T080000Z&X-Amz-Expires=60`},
		{"nothing is issued in the future", `{"iat":1932883230}`, `{"iat":1933747200}`},
		{"what is still valid", `{"exp":4102444800,"expires":"2040-01-01T00:00:00Z"}`, ""},
		{"other times are data", `{"created_at":1932886800,"departs":"2031-04-02T09:00:00Z"}`, ""},
	} {
		got, renewals := age.RenewCredential(row.text)
		if got != cmp.Or(row.want, row.text) || (renewals == nil) != (row.want == "") {
			t.Errorf("%s: got %s, %v", row.why, got, renewals)
		}
	}
}

func TestRenewDataLeavesWhatTheToolRetold(t *testing.T) {
	const quote = `{"made":"2031-04-02T08:00:00Z","valid_until":"2031-04-02T08:35:00Z"}`
	age := Age{Then: then, Now: then.Add(time.Hour)}
	for _, row := range []struct {
		why, told string
		renewed   bool
	}{
		{"it passed the response on", quote, true},
		{"it only checked the time", "The quote is good.", true},
		{"it copied another time", "Made 2031-04-02T08:00:00Z", true},
		{"it wrote the day in words", "Good until April 2, 2031", false},
		{"it wrote the time in its own zone", "Good until 10:35", false},
	} {
		if got, _ := age.RenewData(quote, row.told); (got != quote) != row.renewed {
			t.Errorf("%s: got %s", row.why, got)
		}
	}
}
