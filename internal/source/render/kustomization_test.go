package render

import "testing"

func TestRemote(t *testing.T) {
	for entry, want := range map[string]bool{
		"https://example.com/a.yaml": true, "HTTP:example.com": true, "key=https://example.com/a": true,
		"ssh://example.com/a/b": true, "git@example.com:a/b": true, "me@example.com/a/b": true, "file:///a/b": true,
		"git@host\n:a/b": true, "git::example.com/a/b": true, "GitHub.com/a/b": true, "github.com:a/b": true,
		"../base": false, "http.yaml": false, "unit@.service": false, "./github.com/a/b": false, "key=file.txt": false,
	} {
		if remote.MatchString(entry) != want {
			t.Errorf("%s: want remote = %t", entry, want)
		}
	}
}
