package stack

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
)

// ReadRule reads a forbid rule whose address stands under addressKey.
func ReadRule(r *document.Reader, n *document.Node, addressKey string) plan.Rule {
	r.Only(n, addressKey, "operations", "provider")
	rule := plan.Rule{Address: r.String(r.Need(n, addressKey)), Operations: r.Strings(n.Get("operations")), Provider: r.String(n.Get("provider"))}
	if err := rule.Validate(); err != nil {
		r.Fail(n, "%w", err)
	}
	return rule
}

// addRuleFiles adds the rules in the *.terracd-fo.yml files of the project and its folders.
func (s *Stack) addRuleFiles() error {
	var r document.Reader
	rules := slices.Clone(s.config.Gate.Forbid)
	err := fs.WalkDir(os.DirFS(s.config.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".terracd-fo.yml") && !strings.HasSuffix(path, ".terracd-fo.yaml"):
			return nil
		}
		top, err := document.ReadFile(s.Path(path))
		for _, item := range r.Items(r.Only(top, "forbidden_operations").Get("forbidden_operations")) {
			rules = append(rules, ReadRule(&r, item, "resource_address"))
		}
		return err
	})
	s.config.Gate.Forbid = rules
	if err != nil {
		return err
	}
	return r.Err
}
