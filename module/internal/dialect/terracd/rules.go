package terracd

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
)

// Rules reads the *.terracd-fo.yml files of a project and its folders.
func Rules(dir string) (rules []plan.Rule, err error) {
	var r document.Reader
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".terracd-fo.yml") && !strings.HasSuffix(path, ".terracd-fo.yaml"):
			return nil
		}
		top, err := document.ReadFile(filepath.Join(dir, path))
		for _, item := range r.Items(r.Only(top, "forbidden_operations").Get("forbidden_operations")) {
			r.Only(item, "resource_address", "operations", "provider")
			rule := plan.Rule{
				Address:    r.String(r.Need(item, "resource_address")),
				Operations: r.Strings(item.Get("operations")),
				Provider:   r.String(item.Get("provider")),
			}
			if err := rule.Validate(); err != nil {
				r.Fail(item, "%w", err)
			}
			rules = append(rules, rule)
		}
		return err
	})
	return rules, cmp.Or(err, r.Err)
}
