package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// save writes a round of one stack, and gives its digest.
func save(t *testing.T, place Place, scope string) string {
	w, err := Begin(place, scope)
	if err != nil {
		t.Fatal(err)
	}
	added := Addition{Content: []byte("plan of " + scope), Text: "text", Binding: Binding{Folder: t.TempDir()}}
	if _, _, err := w.Add(t.Context(), "a", added); err != nil {
		t.Fatal(err)
	}
	if err := w.Commit(Manifest{Deployment: "d"}); err != nil {
		t.Fatal(err)
	}
	return w.Digest()
}

func readWhole(place Place, digest string) error {
	approved, err := Open(place, digest)
	if err != nil {
		return err
	}
	if _, err := approved.Plan("a"); err != nil {
		return err
	}
	_, done, err := approved.Files("a")
	if err == nil {
		done()
	}
	return err
}

func TestAnEditedFileOfARoundIsRefused(t *testing.T) {
	for _, name := range []string{manifestFile, "a.tfplan", "a.txt", "a.files.zip"} {
		place := Place{Path: t.TempDir()}
		digest := save(t, place, "all")
		if err := readWhole(place, digest[:12]); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(place.Path, name), []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := readWhole(place, digest); !strings.Contains(fmt.Sprint(err), "plan and approve again") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyARoundOfTheSameSelectionVoidsTheFormer(t *testing.T) {
	for scope, staysValid := range map[string]bool{"dev": false, "prod": true} {
		place := Place{Path: t.TempDir()}
		digest := save(t, place, "dev")
		if _, err := Begin(place, scope); err != nil {
			t.Fatal(err)
		}
		if err := readWhole(place, digest); (err == nil) != staysValid {
			t.Errorf("after a plan of %s: %v", scope, err)
		}
	}
}
