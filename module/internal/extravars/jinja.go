package extravars

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// jinjaText is what the Jinja of a deployment file, and of its stacks' templates, refers to.
type jinjaText struct {
	// names holds every word in it, and variables those that start an expression.
	names, variables []string
	// isWhole says that there is no Jinja beside what was read.
	isWhole bool
}

var (
	inBraces      = regexp.MustCompile(`(?s)\{[{%].*?[%}]\}`)
	word          = regexp.MustCompile(`\w+`)
	firstName     = regexp.MustCompile(`(?:\{\{|\{%-?\s*(?:el)?if)[-\s(]*(?:not\s+)?([A-Za-z_]\w*)`)
	reachesOthers = regexp.MustCompile(
		`\{%-?\s*(include|import|from|extends)\b|\bvars\b\s*[\[.]|lookup\(\s*['"][\w.]*(template|vars)|\A\$ANSIBLE_VAULT`,
	)
	// The files of terraform-worker and of the realm utility have templates without saying so.
	hasTemplates = regexp.MustCompile(`\b(template_variables|definitions|globals|action_order)\b`)
	// A stack that is retired is defined by the file as it once was.
	retires      = regexp.MustCompile(`\bretire"?\s*:`)
	hasGitSource = regexp.MustCompile(`\bgit\b`)
)

func namesIn(text string) []string {
	return word.FindAllString(strings.Join(inBraces.FindAllString(text, -1), " "), -1)
}

func readJinja(file string) jinjaText {
	content, err := os.ReadFile(file) // a missing one is for its own reader to report
	text := string(content)
	isWhole := err == nil && !retires.MatchString(text)
	if hasTemplates.MatchString(text) {
		isWhole = isWhole && !hasGitSource.MatchString(text) && !strings.Contains(text, "../")
		text += templatesIn(filepath.Dir(file))
	}
	found := jinjaText{names: namesIn(text), isWhole: isWhole && !reachesOthers.MatchString(text)}
	for _, match := range firstName.FindAllStringSubmatch(text, -1) {
		found.variables = append(found.variables, match[1])
	}
	return found
}

func templatesIn(dir string) string {
	var text strings.Builder
	_ = tree.Walk(context.Background(), dir, func(name string, entry fs.DirEntry) error {
		if strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, ".j2") {
			content, _ := os.ReadFile(filepath.Join(dir, name)) // the run that renders it reports that
			text.Write(content)
		}
		return nil
	})
	return text.String()
}
