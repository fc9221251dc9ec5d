package plugincache

import (
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

func lockOf(text string) tfconfig.Lock {
	words := strings.Fields(text)
	return tfconfig.Lock{Address: "example.com/a/b", Version: words[0], Hashes: words[1:]}
}

func TestWhatALockSaysOfAPackage(t *testing.T) {
	const onAMac, hereToo = "1 h1:mac zh:x zh:y", "1 h1:mac h1:here zh:x zh:y"
	for name, test := range map[string]struct {
		before, after, lock string
		want                verdict
	}{
		"it lists the package":            {"1", "1", "1 h1:here", allowed},
		"no init has unpacked it":         {onAMac, onAMac, onAMac, refused},
		"the same archives":               {onAMac, hereToo, onAMac, allowedByArchive},
		"those, from a third platform":    {onAMac, hereToo, "1 h1:arm zh:x zh:y zh:z", allowedByArchive},
		"only some of the archives":       {onAMac, hereToo, "1 h1:mac zh:x", refused},
		"another version":                 {onAMac, hereToo, "2 h1:mac zh:x zh:y", refused},
		"an upgrade checks no archive":    {"0 h1:mac zh:x zh:y", hereToo, onAMac, refused},
		"nor does a lock that lists none": {"1", hereToo, onAMac, refused},
		"the other lock had it already":   {hereToo, hereToo + " h1:arm", onAMac, refused},
		"another package was unpacked":    {onAMac, "1 h1:mac h1:other zh:x zh:y", onAMac, refused},
	} {
		var known Knowledge
		known.noteGains([]tfconfig.Lock{lockOf(test.before)}, []tfconfig.Lock{lockOf(test.after)})
		if got := known.judge(lockOf(test.lock), "h1:here"); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
