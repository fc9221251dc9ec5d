package tfconfig

import (
	"maps"
	"strings"
	"testing"
)

const lockFile = `# This file is maintained automatically by "terraform init".

provider "example.com/a/one" {
  version     = "1.0.0"
  constraints = "~> 1.0"
  hashes = [
    "h1:a",
    "zh:1",
  ]
}

provider "example.com/a/two" {
  version = "2.0.0"
  hashes = [
    "h1:c",
    "zh:2",
  ]
}
`

func TestLockFilesAsPeopleSaveThem(t *testing.T) {
	withHash := strings.Replace(lockFile, `"h1:c",`, "\"h1:b\",\n    \"h1:c\",", 1)
	versions := map[string]string{"example.com/a/one": "1.0.0", "example.com/a/two": "2.0.0"}
	for name, test := range map[string]struct{ given, want string }{
		"clean":              {lockFile, withHash},
		"with the hash":      {withHash, withHash},
		"Windows line ends":  {strings.ReplaceAll(lockFile, "\n", "\r\n"), withHash},
		"a byte order mark":  {"\ufeff" + lockFile, "\ufeff" + withHash},
		"a list on one line": {strings.Replace(lockFile, "[\n    \"h1:c\",\n    \"zh:2\",\n  ]", `["zh:2", "h1:c"]`, 1), withHash},
	} {
		if got := LockedVersions([]byte(test.given)); !maps.Equal(got, versions) {
			t.Errorf("%s: the versions are %v", name, got)
		}
		if got := string(WithHash([]byte(test.given), "example.com/a/two", "h1:b")); got != test.want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestAMalformedLockFileLocksNothing(t *testing.T) {
	conflict := "<<<<<<< HEAD\n" + lockFile
	if locks := ReadLocks([]byte(conflict)); locks != nil {
		t.Errorf("got %v", locks)
	}
	if got := string(WithHash([]byte(conflict), "example.com/a/two", "h1:b")); got != conflict {
		t.Errorf("got\n%s", got)
	}
}
